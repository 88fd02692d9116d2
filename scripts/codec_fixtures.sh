#!/bin/sh
# Encodes the first seconds of the example song in each format that the tests decode.
set -eu
cd "$(dirname "$0")/.."

encode() {
    name=$1
    shift
    ffmpeg -nostdin -v error -y -i examples/open-road.mp3 "$@" -map_metadata -1 -bitexact \
        "crates/moodnet-audio/tests/fixtures/$name"
}
video() {
    name=$1
    shift
    encode "$name" -f lavfi -i color=s=16x16:r=2 -map 1:v -map 0:a -t 1 "$@"
}

for name in tune.wav tune.aiff tune.flac tune.wv; do
    encode "$name" -t 1 -ac 1 -ar 16000 -sample_fmt "$([ "$name" = tune.wv ] && echo s16p || echo s16)"
done
encode alac.m4a -t 1 -ac 1 -ar 16000 -c:a alac -sample_fmt s16p
encode aac.m4a -t 1 -b:a 96k
encode tune.aac -t 1 -b:a 96k
encode tune.ogg -t 1 -q:a 3
encode tune.opus -t 1 -b:a 96k
encode surround.opus -t 1 -af 'pan=5.1|FC=0.5*FL+0.5*FR' -b:a 192k
encode mono-22k.mp3 -t 8 -ac 1 -ar 22050 -b:a 32k
video opus.mp4 -c:v mpeg4 -c:a libopus -b:a 96k
video flac.mkv -c:v mpeg4 -c:a flac -ac 1 -ar 16000 -sample_fmt s16
video opus.webm -c:v libvpx -c:a libopus -b:a 96k
encode mute.mp4 -f lavfi -i color=s=16x16:r=2 -map 1:v -t 1 -c:v mpeg4
