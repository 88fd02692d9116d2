//! The API of `moodnet serve`. Its page has tests in a browser, in `moodnet-web`.

use std::fs;

use moodnet_library::{Criterion, Sort};
use serde_json::{Value, json};

use super::served::{FORM, Served, form};
use super::{HAPPY_WORDS, SAD_WORDS};
use crate::support::{RATE, Scratch, TUNE, fixture, junk, song, wav};

const JSON: &str = "Content-Type: application/json";

fn scanned(songs: u64) -> Scratch {
    let scratch = Scratch::with_library(songs);
    scratch.write("music/0.txt", SAD_WORDS);
    scratch.scan("music", "analysed");
    scratch
}

#[test]
fn the_api_gives_what_the_command_line_gives() {
    let scratch = scanned(6);
    let served = Served::new(&scratch, &[]);
    let tracks = |path: &str| served.get(path).json()["tracks"].as_array().unwrap().clone();
    assert_eq!(
        tracks("tracks?sort=energy&reverse&lyrics=false"),
        scratch.list("--sort energy --reverse --not-lyrics")
    );
    assert_eq!(tracks("tracks?offset=2&limit=3"), scratch.list("")[2..5]);
    assert_eq!(tracks("tracks?search=3.WAV"), scratch.list("--search 3.wav"));
    let first = served.track("0.wav");
    assert_eq!(
        tracks(&format!("{first}/similar")),
        scratch.run_line("similar music/0.wav --format json").json()
    );
    let playlist = scratch.run_line("playlist --from sad --to happy --count 4").stdout;
    assert_eq!(
        served.get("playlist?from=sad&to=happy&count=4&format=m3u8").body,
        playlist.as_bytes()
    );

    let (report, expected) = (
        served.get(&format!("{first}/analysis")).json(),
        scratch.analyze(&["music/0.wav", "--timeline"]),
    );
    assert_eq!(
        (&report["labels"], &report["timeline"]),
        (&expected["labels"], &expected["timeline"])
    );
    assert_eq!(report["lines"][0]["mood"], "sad");

    let (map, all) = (served.get("map").body, scratch.list(""));
    assert_eq!(map.len(), 14 * all.len());
    for (record, track) in map.chunks(14).zip(all) {
        assert_eq!(
            track["id"],
            format!("t{:016x}", u64::from_le_bytes(record[..8].try_into().unwrap()))
        );
        let energy = f64::from(i16::from_le_bytes([record[10], record[11]])) / 32_767.0;
        assert!((energy - track["energy"].as_f64().unwrap()).abs() < 1e-4);
    }
}

#[test]
fn other_sites_unknown_ids_and_wrong_requests_are_refused() {
    let scratch = scanned(1);
    let served = Served::new(&scratch, &[]);
    for (header, says) in [
        ("Host: music.example", "Host `music.example`"),
        ("Host: localhost.example:80", "--allow-host"),
        ("Host: 192.0.2.1", "Host"),
        ("Origin: https://music.example", "Origin `https://music.example`"),
        ("Origin: http://127.0.0.1:1", "Origin"),
        ("Origin: null", "Origin"),
        ("Sec-Fetch-Site: cross-site", "another site"),
        ("X-Forwarded-For: 192.0.2.1", "proxy"),
    ] {
        served.ask("GET /api/tracks", &[header], &[]).refuses(403, says);
    }
    served.ask("GET /", &["Host: music.example"], &[]).refuses(403, "Host");
    for id in ["t0123456789abcdef", "7", "%ff", "..%2F..%2Flibrary.db"] {
        for part in ["", "/audio", "/wav", "/cover", "/spectrogram", "/analysis", "/similar"] {
            served.get(&format!("tracks/{id}{part}")).refuses(404, "no track with the id");
        }
    }
    for (path, says) in [
        ("tracks?year=soon", "year takes"),
        ("tracks?mod=sad", "no parameter `mod`"),
        ("tracks?limit=99999", "limit takes"),
        ("map?mood=glum", "no label `glum`"),
        ("playlist?path=0,0", "a path takes"),
        ("playlist?shuffle=1&from=sad&to=happy", "only one of"),
        ("playlist?minutes=nan", "up to a week"),
    ] {
        served.get(path).refuses(400, says);
    }
    served.ask("POST /api/m3u8", &[JSON], b"{").refuses(400, "JSON");
    served.ask("DELETE /api/tracks", &[], &[]).refuses(405, "DELETE");
    served.get("nothing").refuses(404, "openapi.json");
    let own =
        served.ask("GET /api/tracks", &["Host: LOCALHOST:9", "Origin: http://localhost:9"], &[]);
    assert!(own.json()["total"] == 1 && own.head.contains("default-src 'none'"));
    scratch
        .run(&["serve", "--port", served.host.rsplit(':').next().unwrap()])
        .assert(1, &["another --port"]);
}

#[test]
fn a_server_that_others_may_reach_needs_its_token() {
    let scratch = scanned(1);
    let served = Served::new(&scratch, &["--host", "0.0.0.0", "--allow-host", "nas.test"]);
    let bearer = format!("Authorization: Bearer {}", served.token);
    served.get("library").refuses(401, "needs its token");
    served.upload("analyze", &[("lyrics", "a", b"la")]).refuses(401, "needs its token");
    served.ask("GET /api/tracks", &[&bearer[..bearer.len() - 1]], &[]).refuses(401, "wrong");
    served.ask("GET /api/tracks", &[&bearer, "Host: other.test"], &[]).refuses(403, "Host");
    let found = served.ask("GET /api/tracks", &[&bearer, "Host: nas.test:80"], &[]).json();
    let head = served.ask("GET /api/library", &[&bearer], &[]).head;
    let cookie = format!(
        "Cookie: a=b; {}",
        head.split("set-cookie: ").nth(1).unwrap().split(';').next().unwrap()
    );
    let track = format!("GET /api/tracks/{}", found["tracks"][0]["id"].as_str().unwrap());
    served.ask(&format!("{track}/audio"), &[], &[]).refuses(401, "token");
    assert_eq!(served.ask(&format!("{track}/audio"), &[&cookie], &[]).status, 200);
    served.ask(&track, &[&cookie], &[]).refuses(401, "token");
    assert!(!cookie.contains(&served.token));

    let chosen = Served::new(&scratch, &["--token", "sixteen-letters!"]);
    assert!(chosen.token.is_empty() && chosen.get("tracks").status == 401);
    scratch.run_line("serve --token short").assert(2, &["at least 16"]);
}

#[test]
fn uploads_are_analysed_or_refused_and_never_kept() {
    let mut scratch = Scratch::new();
    scratch.write("temporary/other", "");
    scratch.set_variable("TMPDIR", scratch.path("temporary").to_str().unwrap());
    let (served, tune) = (Served::new(&scratch, &["--max-upload", "1"]), song(true, 1));
    let large = form(&[("audio", "large.wav", &vec![0; 8 << 20])]);
    served.ask("POST /api/analyze", &[FORM], &large).refuses(413, "limit of 1 MiB");
    let chunked = [format!("{:x}\r\n", large.len()).as_bytes(), &large, b"\r\n0\r\n\r\n"].concat();
    served
        .ask("POST /api/analyze", &[FORM, "Transfer-Encoding: chunked"], &chunked)
        .refuses(413, "limit of 1 MiB");
    served
        .upload("analyze", &[("audio", "../a.mp3", SAD_WORDS.as_bytes())])
        .refuses(415, "../a.mp3: not an audio file");
    served
        .upload("decode?seconds=4", &[("audio", "b.mp3", b"")])
        .refuses(415, "b.mp3: the file is empty");
    served
        .upload("analyze", &[("lyrics", "c.txt", &junk(9000, 1))])
        .refuses(422, "c.txt: not a text file");
    served.upload("analyze", &[("song", "d.wav", &tune)]).refuses(400, "`audio`");
    served.ask("POST /api/analyze", &[], &tune).refuses(415, "curl -F");

    scratch.write("song.wav", &tune);
    scratch.write("song.txt", HAPPY_WORDS);
    let wide: Vec<u8> =
        format!("\u{feff}{HAPPY_WORDS}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let report = served
        .upload(
            "analyze?spectrogram",
            &[("lyrics", "words.txt", &wide), ("audio", "song.wav", &tune)],
        )
        .json();
    assert_eq!(report["labels"], scratch.analyze(&["song.wav"])["labels"]);
    assert_eq!(
        (&report["path"], &report["lyrics"]["source"]),
        (&json!("song.wav"), &json!("words.txt"))
    );
    assert_eq!(fs::read_dir(scratch.path("temporary")).unwrap().count(), 1);
    assert!(!scratch.path("library.db").exists());
}

#[test]
fn sound_comes_in_ranges_and_a_cue_track_by_itself() {
    let scratch = Scratch::new();
    let album = wav(&TUNE[..12 * RATE as usize], RATE, &[1.0, -0.5]);
    scratch.write("music/album.wav", &album);
    scratch.write("music/album.cue", "FILE \"album.wav\" WAVE\nTRACK 01 AUDIO\nINDEX 01 00:00:00\nTRACK 02 AUDIO\nTITLE Middle\nINDEX 01 00:04:00\nTRACK 03 AUDIO\nINDEX 01 00:08:00\n");
    scratch.write("music/tune.opus", fixture("tune.opus"));
    scratch.scan("music", "analysed");
    let served = Served::new(&scratch, &[]);
    let range = |path: &str, range: &str| {
        served.ask(&format!("GET /api/{path}"), &[&format!("Range: bytes={range}")], &[])
    };
    let (middle, second) = (served.track("middle"), 4 * RATE as usize);
    assert!(served.get(&format!("{middle}/audio")).body == album);
    assert!(
        served.get(&format!("{middle}/wav")).body[44..]
            == album[album.len() - 8 * second..][..4 * second]
    );
    let (report, track) =
        (served.get(&format!("{middle}/analysis")).json(), served.get(&middle).json());
    assert_eq!(
        (&report["duration"], &report["labels"]["mood"]["best"]),
        (&json!(4.0), &track["mood"])
    );
    assert!(served.get(&format!("{middle}/spectrogram")).body.starts_with(b"\x89PNG"));

    for kind in ["audio", "wav"] {
        let path = format!("{}/{kind}", served.track("tune"));
        let whole = served.get(&path).body;
        for (asked, part) in [
            ("0-1", 0..2),
            ("41-3000", 41..3001),
            ("1001-", 1001..whole.len()),
            ("-7", whole.len() - 7..whole.len()),
        ] {
            let reply = range(&path, asked);
            assert!(reply.head.contains(&format!(
                "bytes {}-{}/{}",
                part.start,
                part.end - 1,
                whole.len()
            )));
            assert!(reply.status == 206 && reply.body == whole[part], "{kind} {asked}");
        }
        range(&path, "999999999-").refuses(416, "range");
    }
}

#[test]
fn only_the_audio_that_was_scanned_is_served() {
    let scratch = scanned(3);
    scratch.write("music/private.mp3", "not for the browser");
    scratch.write("music/cover.png", "<svg onload='alert(1)'/>");
    scratch.run_line("scan").assert(1, &["private.mp3"]);
    let served = Served::new(&scratch, &[]);
    let ask = |words: &str, part: &str| served.get(&format!("{}/{part}", served.track(words)));
    ask("private", "audio").refuses(409, "not an audio file");
    assert_eq!(ask("0.wav", "cover").status, 204);
    scratch.retag(
        "music/0.wav",
        lofty::tag::TagType::Id3v2,
        &[(lofty::tag::ItemKey::TrackTitle, "New")],
    );
    assert!(ask("0.wav", "audio").body == scratch.bytes("music/0.wav"));
    scratch.write("music/1.wav", "something else");
    ask("1.wav", "audio").refuses(409, "changed since its scan");
    scratch.rename("music/2.wav", "2.wav");
    ask("2.wav", "wav").refuses(409, "cannot be read");
}

#[test]
fn it_follows_the_index_and_keeps_its_file_whole() {
    let scratch = Scratch::with_library(2);
    let served = Served::new(&scratch, &[]);
    assert_eq!(served.get("tracks").json(), json!({ "total": 0, "tracks": [] }));
    scratch.scan("music", "analysed");
    served.wait_for_tracks(2);
    let correction = format!("/api/{}/correction", served.track("1.wav"));
    let correct = |body: &str| served.ask(&format!("PUT {correction}"), &[JSON], body.as_bytes());
    correct(r#"{"labels": ["carefree"]}"#).refuses(400, "cannot be set");
    assert_eq!(correct(r#"{"labels": ["relaxed"]}"#).json()["mood"], "relaxed");
    scratch.write("copy.db", scratch.bytes("library.db"));
    assert_eq!(scratch.names("--corrected --index copy.db"), ["1.wav"]);
    correct(r#"{"labels": ["witty"]}"#).json();
    let rest = served.ask(&format!("DELETE {correction}?set=mood"), &[], &[]).json();
    assert!(rest["score"] != 1.0 && rest["labels"]["cluster"]["scores"]["witty"] == 1.0);
    assert_eq!(served.ask(&format!("DELETE {correction}"), &[], &[]).json()["corrected"], false);
    fs::remove_file(scratch.path("library.db")).unwrap();
    served.wait_for_tracks(0);
    scratch.write("library.db", scratch.bytes("copy.db"));
    served.wait_for_tracks(2);

    // A larger backup is copied over it.
    (2..30).for_each(|seed| scratch.write(&format!("music/{seed}.wav"), song(true, seed)));
    scratch.scan("--index copy.db", "analysed");
    let similar = format!("{}/similar", served.track("1.wav"));
    served.get(&similar).json();
    scratch.write("library.db", scratch.bytes("copy.db"));
    served.wait_for_tracks(30);

    // It is made anew while clients ask and other programs write.
    std::thread::scope(|scope| {
        let writer = scope.spawn(|| {
            fs::remove_file(scratch.path("library.db")).unwrap();
            served.wait_for_tracks(0);
            scratch.scan("music", "analysed");
            for _ in 0..15 {
                scratch.run_line("correct music/3.wav sad").assert(0, &[]);
            }
        });
        let ask = || {
            while !writer.is_finished() {
                served.get(&similar);
            }
        };
        std::thread::scope(|clients| (0..3).for_each(|_| _ = clients.spawn(ask)));
    });
    served.wait_for_tracks(30);
    assert_eq!(scratch.names("--corrected"), ["3.wav"]);
}

#[test]
fn each_copy_of_a_song_keeps_its_own_lyrics_and_path() {
    let scratch = scanned(1);
    scratch.write("music/best.wav", scratch.bytes("music/0.wav"));
    scratch.write("music/best.txt", HAPPY_WORDS);
    scratch.scan("", "rescored");
    let served = Served::new(&scratch, &[]);
    let (track, best) = (served.track("best"), scratch.list("--search best").remove(0));
    let path = best["path"].as_str().unwrap();
    let source = |query: &str| {
        served.get(&format!("{track}/analysis?{query}")).json()["lyrics"]["source"].clone()
    };
    assert_eq!(
        [source(""), source(&format!("copy={path}")), source("copy=/other.wav")],
        ["0.txt", "best.txt", "0.txt"]
    );
    assert_eq!(served.get(&format!("{track}?search=best")).json()["path"], path);
    let chosen = json!({ "ids": [best["id"]], "copies": [path] }).to_string();
    assert!(served.ask("POST /api/m3u8", &[JSON], chosen.as_bytes()).body.ends_with(b"best.wav\n"));
}

#[test]
fn the_openapi_file_is_true() {
    let scratch = scanned(2);
    let served = Served::new(&scratch, &[]);
    let (api, track) = (served.ask("GET /openapi.json", &[], &[]).json(), served.track("0.wav"));
    let (components, keys) = (&api["components"], |value: &Value| {
        value.as_object().unwrap().keys().cloned().collect::<Vec<_>>()
    });
    for path in keys(&api["paths"]) {
        for method in keys(&api["paths"][&path]) {
            let line = format!("{} {}", method.to_uppercase(), path.replace("tracks/{id}", &track));
            let status = served.ask(&line, &[], &[]).status;
            let lacks_body = api["paths"][&path][&method]["requestBody"].is_object();
            assert!(
                if lacks_body { [400, 415] } else { [200, 204] }.contains(&status),
                "{line}: {status}"
            );
        }
    }
    for (schema, path) in
        [("Library", "library".into()), ("Analysis", format!("{track}/analysis")), ("Track", track)]
    {
        let (schema, found) = (&components["schemas"][schema], served.get(&path).json());
        assert!(keys(&found).iter().all(|key| schema["properties"][key].is_object()), "{path}");
        assert!(
            schema["required"]
                .as_array()
                .unwrap()
                .iter()
                .all(|key| found.get(key.as_str().unwrap()).is_some())
        );
    }
    assert!(
        Criterion::ALL
            .iter()
            .all(|criterion| components["parameters"][criterion.name()].is_object())
    );
    assert_eq!(
        api["paths"]["/api/tracks"]["get"]["parameters"][0]["schema"]["enum"],
        json!(Sort::names().collect::<Vec<_>>())
    );
    assert_eq!(api["info"]["version"], env!("CARGO_PKG_VERSION"));
}
