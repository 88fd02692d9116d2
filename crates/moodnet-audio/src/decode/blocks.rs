//! Decodes a track in blocks, on deputies that can be left behind and that may work side by side.
//!
//! The track goes from each block's deputy to the next one's. Where the codec allows, a deputy passes it
//! on as soon as it has its packets, and decodes them with a decoder of its own.

use std::cell::Cell;
use std::collections::VecDeque;
use std::sync::mpsc::{self, Receiver, Sender};

use symphonia::core::errors::Error;
use symphonia::core::packet::Packet;

use super::codec::{Decoder, Frames, lead_in, needs_ffmpeg};
use super::damage::PacketCounts;
use super::track::{Next, Track};
use super::{FORMAT_CHANGE_NOTE, Output, SampleSink};
use crate::AudioError;
use crate::watchdog::Watched;

/// Few enough to stay in the processor's cache, and enough that passing them between threads costs little.
const BLOCK_SAMPLES: usize = 1 << 17;
/// More, so that their lead-in is a small share.
const SPLIT_BLOCK_SAMPLES: usize = 1 << 19;
/// The first block has the fewest, and tells how large packets are.
const BLOCK_PACKETS: std::ops::RangeInclusive<usize> = 8..=160;
/// What follows the decoding cannot keep up with more.
const MAX_THREADS: usize = 4;

/// Hours' worth. An index can list billions that hold nothing.
const MAX_PACKETS_WITHOUT_SOUND: usize = 1 << 20;

thread_local! {
    static THREADS: Cell<usize> = const { Cell::new(1) };
}

/// Lets each file that `work` decodes on this thread take so many cores, where otherwise it takes one.
/// The samples are the same, but perhaps for a frame after a damaged one.
pub fn with_decoder_threads<T>(threads: usize, work: impl FnOnce() -> T) -> T {
    struct Outer(usize);
    impl Drop for Outer {
        fn drop(&mut self) {
            THREADS.set(self.0);
        }
    }
    let _outer = Outer(THREADS.replace(threads.clamp(1, MAX_THREADS)));
    work()
}

/// What one step decodes. Its buffers are used again.
#[derive(Default)]
struct Block {
    packets: Vec<Packet>,
    /// The first `counts.good` are filled.
    frames: Vec<Frames>,
    counts: PacketCounts,
    /// Why its first packets failed, if the built-in decoder lacks something.
    unsupported: Option<AudioError>,
    next: Next,
    /// With the track's `stream` that it was made for.
    decoder: Option<(u32, Decoder)>,
}

/// The track, if it has ended; or why it cannot go on.
type Ending = Result<Option<Track>, AudioError>;

pub(super) fn decode<S: SampleSink>(
    track: Track,
    output: &mut Output<S>,
) -> Result<(), AudioError> {
    let threads = THREADS.get();
    let is_split = threads > 1 && lead_in(&track.parameters, &[]).is_some();
    let samples = if is_split { SPLIT_BLOCK_SAMPLES } else { BLOCK_SAMPLES };
    let (first, mut baton) = mpsc::channel();
    first.send(track).ok();
    let mut start = |mut block: Block, packets: usize| {
        let (onward, next_baton) = mpsc::channel();
        let baton = std::mem::replace(&mut baton, next_baton);
        Watched::start(move || (block.fill(&baton, &onward, packets, is_split), block))
    };
    let (mut started, mut spare) = (VecDeque::new(), Vec::<Block>::new());
    let (mut counts, mut packets) = (PacketCounts::default(), *BLOCK_PACKETS.start());
    let mut barren = 0;
    loop {
        let due =
            started.pop_front().map_or_else(|| start(spare.pop().unwrap_or_default(), packets), Ok);
        let (ending, mut block) = due?.wait()?;
        if let Some(error) = block.unsupported.take().filter(|_| counts.good == 0) {
            return Err(error);
        }
        let frames = &block.frames[..block.counts.good];
        let largest = frames.iter().map(|frames| frames.planes.iter().map(Vec::len).sum()).max();
        packets = (samples / largest.unwrap_or(samples).max(1))
            .clamp(*BLOCK_PACKETS.start(), *BLOCK_PACKETS.end());
        while threads > 1 && started.len() < threads && matches!(ending, Ok(None)) {
            started.push_back(start(spare.pop().unwrap_or_default(), packets)?);
        }
        barren = if largest.unwrap_or(0) > 0 { 0 } else { barren + block.packets.len().max(1) };
        if barren > MAX_PACKETS_WITHOUT_SOUND {
            return Err(AudioError::Damaged("its frames hold no sound".into()));
        }
        for Frames { planes, positions, rate_hz, is_marred } in frames {
            counts.marred += usize::from(*is_marred);
            output.push(planes, *positions, *rate_hz)?;
            if output.is_done() {
                return Ok(());
            }
        }
        if block.next == Next::OtherFormat {
            output.note(FORMAT_CHANGE_NOTE);
        }
        counts.good += block.counts.good;
        counts.bad += block.counts.bad;
        if let Some(track) = ending? {
            for note in track.losses(counts, output.duration)? {
                output.note(&note);
            }
            return Ok(());
        }
        spare.push(block);
    }
}

impl Block {
    fn fill(
        &mut self,
        baton: &Receiver<Track>,
        onward: &Sender<Track>,
        packets: usize,
        may_split: bool,
    ) -> Ending {
        self.counts = PacketCounts::default();
        self.packets.clear();
        // An earlier block has ended it, and nobody waits for this one.
        let Ok(mut track) = baton.recv() else { return Ok(None) };
        self.next = track.read(packets, &mut self.packets)?;
        let (next, parameters) = (self.next, track.parameters.clone());
        let pass_on = |track: Track| match next {
            Next::End => Ok(Some(track)),
            _ => track.go_on(next).map(|track| onward.send(track).ok().and(None)),
        };
        let (is_unsupported, ending);
        if may_split && lead_in(&parameters, &[]).is_some() {
            let (earlier, stream) = (std::mem::take(&mut track.recent), track.stream);
            let tail = |packets| lead_in(&parameters, packets).unwrap_or_default();
            // A short block's own packets may not be enough.
            let both = [&earlier, tail(&self.packets)].concat();
            track.recent = tail(&both).to_vec();
            ending = pass_on(track);
            let own = self.decoder.take().filter(|(own, _)| *own == stream);
            let mut decoder = own.map_or_else(|| Decoder::new(&parameters), |(_, own)| Ok(own))?;
            decoder.resume_after(&earlier);
            is_unsupported = self.decode_with(&mut decoder);
            self.decoder = Some((stream, decoder));
        } else {
            is_unsupported = self.decode_with(&mut track.decoder);
            ending = pass_on(track);
        }
        self.unsupported = is_unsupported.then(|| needs_ffmpeg(&parameters));
        ending
    }

    /// Says whether the decoder lacked something before it had decoded anything.
    fn decode_with(&mut self, decoder: &mut Decoder) -> bool {
        self.frames.resize_with(self.frames.len().max(self.packets.len()), Frames::default);
        let mut is_unsupported = false;
        for packet in &self.packets {
            match decoder.decode(packet, &mut self.frames[self.counts.good]) {
                Ok(()) => self.counts.good += 1,
                Err(error) => {
                    is_unsupported |=
                        self.counts.good == 0 && matches!(error, Error::Unsupported(_));
                    self.counts.bad += 1;
                }
            }
        }
        is_unsupported
    }
}
