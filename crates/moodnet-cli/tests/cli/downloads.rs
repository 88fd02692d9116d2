//! Encoders' downloads and their cache, against a mock of the hub.

use std::fs;

use crate::mock_hub::{COMMIT, Fault, MockHub};
use crate::support::Scratch;

const ANALYZE: &str = "analyze songs/000.wav --model model";
const BLOBS: &str = "hub/models--test--whisper/blobs";

fn weights() -> String {
    format!("hub/models--test--whisper/snapshots/{COMMIT}/model.safetensors")
}

/// A trained model, its whole cache, and what it says of a song.
fn trained() -> (MockHub, Scratch, String) {
    let (hub, mut scratch) = (MockHub::start(), Scratch::with_songs());
    scratch.set_variable("HF_ENDPOINT", &hub.address);
    scratch.set_variable("HF_HUB_OFFLINE", "0");
    scratch.set_variable("HF_TOKEN", "secret");
    scratch
        .run_line("train songs.csv --split none --set encoders.audio=test/whisper --set encoders.lyrics=test/bert --out model")
        .assert(0, &[]);
    let result = scratch.run_line(ANALYZE).assert(0, &["calm"]).stdout;
    (hub, scratch, result)
}

#[test]
fn encoders_download_once_and_the_token_goes_only_to_the_hub() {
    let (hub, scratch, result) = trained();
    let requests = hub.state().requests.clone();
    assert_eq!(requests.iter().filter(|request| request.starts_with("get /bytes")).count(), 5);
    assert!(
        requests.iter().all(|request| request.contains("secret") == request.contains("/resolve/"))
    );

    hub.set(Fault::Down);
    assert_eq!(scratch.run_line(ANALYZE).stdout, result);
    scratch.run_line("models fetch model").assert(0, &["needs no network"]);
    scratch.run_line("evaluate songs.csv --set encoders.audio=test/whisper").assert(0, &[]);
    assert!(hub.state().requests.is_empty());
}

#[test]
fn no_network_and_no_such_encoder_are_said() {
    let (hub, mut scratch, _) = trained();
    scratch
        .run_line("evaluate songs.csv --set encoders.audio=test/other")
        .assert(1, &["test/other", "no such file"]);
    fs::remove_file(scratch.path(&weights())).unwrap();
    hub.set(Fault::Down);
    let run = scratch.run_line(ANALYZE).assert(1, &["is not there yet", "check the network"]);
    assert!(run.stdout.is_empty());
    scratch.run_line("analyze nothing.wav --model model").assert(1, &["nothing.wav"]);
    scratch.run_line("train nothing.csv --recipe large --out other").assert(1, &["nothing.csv"]);
    // Lyrics need only their own encoder.
    scratch.run_line("analyze songs/000.txt --model model").assert(0, &["calm"]);

    hub.set(Fault::None);
    scratch.set_variable("HF_HUB_OFFLINE", "1");
    scratch.run_line(ANALYZE).assert(1, &["HF_HUB_OFFLINE is set"]);
    assert!(hub.state().requests.is_empty());
}

#[test]
fn an_interrupted_download_goes_on_where_it_stopped() {
    let (hub, scratch, result) = trained();
    fs::remove_file(scratch.path(&weights())).unwrap();
    hub.set(Fault::Breaks(9000));
    assert_eq!(scratch.run_line(ANALYZE).stdout, result);
    assert!(hub.state().requests.iter().any(|request| request.contains("range: bytes=18000-")));

    fs::remove_file(scratch.path(&weights())).unwrap();
    hub.set(Fault::StopsAt(5000));
    scratch.run_line(ANALYZE).assert(1, &["run the command again"]);
    assert!(!scratch.path(&weights()).exists());
    hub.set(Fault::None);
    assert_eq!(scratch.run_line(ANALYZE).stdout, result);
    assert!(hub.state().requests.iter().all(|request| request.contains("range: bytes=5000-")));
}

#[test]
fn whatever_an_earlier_download_left_the_file_ends_whole() {
    let (hub, scratch, result) = trained();
    let whole = fs::read(scratch.path(&weights())).unwrap();
    let longer = [&whole[..], b"more"].concat();
    for (left, fault) in [
        (&b"junk"[..], Fault::None),
        (&whole, Fault::None),
        (&longer, Fault::None),
        (&whole[..100], Fault::IgnoresRanges),
    ] {
        fs::remove_file(scratch.path(&weights())).unwrap();
        scratch.write(&format!("{BLOBS}/{COMMIT}.model.safetensors.incomplete"), left);
        hub.set(fault);
        assert_eq!(scratch.run_line(ANALYZE).stdout, result);
        assert_eq!(fs::read_dir(scratch.path(BLOBS)).unwrap().count(), 0);
    }
}

#[test]
fn a_damaged_cache_is_mended_and_wrong_bytes_are_refused() {
    let (hub, scratch, result) = trained();
    let whole = fs::read(scratch.path(&weights())).unwrap();
    let mut flipped = whole.clone();
    flipped[whole.len() - 9] ^= 1;
    for damaged in [&flipped[..], &whole[..whole.len() / 2], &[]] {
        scratch.write(&weights(), damaged);
        assert_eq!(scratch.run_line(ANALYZE).stdout, result);
        assert!(fs::read(scratch.path(&weights())).unwrap() == whole);
    }
    scratch.write(&weights(), flipped);
    hub.set(Fault::WrongBytes);
    scratch.run_line(ANALYZE).assert(1, &["model.safetensors is damaged", "wrong hash"]);
}

#[test]
fn a_first_download_that_is_no_encoder_is_not_remembered() {
    let (hub, scratch, _) = trained();
    let evaluate = "evaluate songs.csv --set encoders.lyrics=test/mpnet";
    hub.set(Fault::WrongBytes);
    scratch.run_line(evaluate).assert(1, &["`test/mpnet` is no folder"]);
    hub.set(Fault::None);
    scratch.run_line(evaluate).assert(0, &[]);
}

#[test]
fn two_commands_at_once_share_one_download() {
    let (hub, scratch, result) = trained();
    fs::remove_file(scratch.path(&weights())).unwrap();
    hub.set(Fault::Breaks(9000));
    std::thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| assert_eq!(scratch.run_line(ANALYZE).stdout, result));
        }
    });
    let is_start =
        |request: &&String| request.starts_with("get /bytes") && !request.contains("range");
    assert_eq!(hub.state().requests.iter().filter(is_start).count(), 1);
}
