//! Lyrics text to lines and words.

use moodnet_lyrics::{Lyrics, LyricsError, Unusable, tokenize};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn parse(text: &str) -> Lyrics {
    Lyrics::parse(text, "test").unwrap()
}

/// The lines as "start text|start text".
fn outline(text: &str) -> String {
    let line = |line: &moodnet_lyrics::Line| {
        line.start.map_or(line.text.clone(), |start| format!("{start} {}", line.text))
    };
    parse(text).lines.iter().map(line).collect::<Vec<_>>().join("|")
}

#[test]
fn timed_lyrics_are_read_as_players_read_them() {
    for (text, expected) in [
        ("[00:30.00][00:10.00]again\n[00:20]once", "10 again|20 once|30 again"),
        ("[00:01.5]<00:01.50>one <00:02.00>word<00:02.2>s [00:03.00]more", "1.5 one words more"),
        ("[offset:+500]\n[00:02.00]sooner\n[00:00.20]first", "0 first|1.5 sooner"),
        ("[00:02.00]later\n[OFFSET: -1000]", "3 later"),
        ("[01:02:50]colon\n[1:00:00.5]hour\n[00:01,25]comma", "1.25 comma|62.5 colon|3600.5 hour"),
        (
            "[ti:Road][ar:Us]\n[00:03.00]Road - Us\n[00:04.00]作词 : Li\n[00:05]Composer: Bo\n[00:06]Lyrics by Al\n[00:09]Road",
            "9 Road",
        ),
        ("[00:01]one two\n一二\n[00:02]three\n三", "1 one two|2 three"),
        ("[00:01]one\n[00:01]uno\n[00:02]two\n[00:02]dos\n[00:03]oh\n", "1 one|2 two|3 oh"),
        (
            "[00:01]one\n[00:02]two\n[00:03]six\n[00:01]一\n[00:02]二\n[00:03]六",
            "1 one|2 two|3 six",
        ),
        (
            "[00:01]one\n[00:02]一\n[00:02]two\n[00:03]二\n[00:03]six\n[00:04]六",
            "1 one|2 two|3 six",
        ),
        ("[00:01]you and I 你和我\n[00:02]so far (很远)", "1 you and I|2 so far"),
        (
            "[00:01]me\n[00:02]you\n[00:03]he sings\n[00:03]she sings",
            "1 me|2 you|3 he sings|3 she sings",
        ),
        ("[00:01]{千|せん}{本|ぼん}", "1 千本"),
        (
            "[00:01]you and I\nare in the rain\n[00:05]Guitar: Jo\n[00:09]and the sun",
            "1 you and I|1 are in the rain|9 and the sun",
        ),
        ("one two\n一二\nsix ten\n六十", "one two|six ten"),
        (
            "1\n00:00:01,500 --> 00:00:03,000\n<i>♪ one</i>\ntwo\n\n2\n00:01:00,000 --> 00:01:02,000\nsix\n",
            "1.5 ♪ one|1.5 two|60 six",
        ),
        ("WEBVTT\n\n00:01.000 --> 00:03.000 line:0\none\n", "1 one"),
    ] {
        assert_eq!(outline(text), expected, "{text}");
    }
}

#[test]
fn what_is_not_sung_is_removed() {
    for text in [
        "Rain Lyrics[Verse 1]\nCold rain\n[Chorus: Both]\nYou might also likeFalls on me5Embed",
        "12 ContributorsTranslationsEspañolRain LyricsCold rain\nFalls on meYou might also like1.2KEmbed",
        "Rain Lyrics“Rain” is a song…\nabout rain… Read More Cold rain\nSee Us LiveGet tickets as low as $45You might also like\nFalls on meEmbed",
        "3 Contributors\nTranslations\nRain Lyrics\nVerse One: Cold rain\nGuitar Solo\n[Bridge: A &\nB]\nFalls on me\n(Instrumental)",
        "RAIN LYRICS\n\nVerse 1:\nCold rain\n(Repeat Chorus x2)\n  Falls   on me\nWritten by Al\nwww.example.org",
    ] {
        assert_eq!(outline(text), "Cold rain|Falls on me", "{text}");
    }
}

#[test]
fn what_is_sung_is_kept() {
    for line in [
        "I write these lyrics for you",
        "Stand by me",
        "Made by hand",
        "She said: go home",
        "A bridge to you",
        "Rain...come back",
        "One, two, three, four",
    ] {
        assert_eq!(outline(line), line);
    }
}

#[test]
fn words_are_normalised() {
    assert_eq!(
        tokenize("DON’T stop-now...Ｇｏ 2nite, lovin' 99 Cafe\u{301}"),
        ["don't", "stop", "now", "go", "loving", "café"]
    );
}

#[test]
fn other_text_is_told_from_lyrics() {
    for (text, expected) in [
        ("[Instrumental]", Some(Unusable::Placeholder)),
        ("[00:01.00]作曲 : Li\n[00:05.00]纯音乐，请欣赏", Some(Unusable::Placeholder)),
        (
            "Unfortunately, we are not licensed to display the full lyrics for this song",
            Some(Unusable::Placeholder),
        ),
        ("La la laaa, lalala\nOoh, yeah, na na, whoa, hey", Some(Unusable::TooFewWords)),
        ("01. The First Song\n02. Another One Here\n03. Death and Hate", Some(Unusable::NotLyrics)),
        (
            "Artist: Us\nGenre: Rock\nEncoder: LAME\nQuality: VBR\nEnjoy this release",
            Some(Unusable::NotLyrics),
        ),
        ("The night is long and I am cold", None),
        ("I write these lyrics on my instrument for you", None),
        ("1. Morning comes again\n2. Evening falls\n3. Night is here", None),
        ("Jo: I love you\nAl: I know\nJo: Stay here\nAl: Not today\nJo: Then go", None),
        ("Rain Lyrics\nThe night is long and I am cold\nRead More", None),
    ] {
        assert_eq!(parse(text).unusable, expected, "{text}");
    }
}

#[test]
fn languages_are_detected() {
    for (text, code) in [
        ("Oh baby, I want you, baby", "eng"),
        ("Cuando llega la noche pienso en tus ojos y no puedo dormir porque te quiero", "spa"),
        ("Je marche seul dans la nuit et je pense à toi quand la pluie tombe sur la ville", "fra"),
        ("夜空の星を見上げて、あなたのことを思い出す", "jpn"),
    ] {
        assert_eq!(parse(text).language().unwrap().code, code);
    }
}

#[test]
fn stamps_cannot_multiply_a_file_past_the_limit() {
    let text = "[00:01]".repeat(10_000) + &"word ".repeat(10_000);
    assert!(matches!(Lyrics::parse(&text, "test"), Err(LyricsError::TooLarge(_))));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 2000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn any_text_gives_ordered_lines_and_clean_words(
        text in r"(\[0[0-2]:[0-3]{1,2}(\.5)?\]|\[offset:-?[0-9]{1,12}\]|00:0[0-9],5 --> |[\[\]<>{}|:'’İß一 \n\r]| Lyrics|Embed|in'|[a-c]{1,3}|\PC){0,40}",
    ) {
        let lyrics = parse(&text);
        let starts: Vec<f64> = lyrics.lines.iter().filter_map(|line| line.start).collect();
        prop_assert!(starts.is_empty() || starts.len() == lyrics.lines.len());
        prop_assert!(starts.is_sorted() && starts.iter().all(|start| start.is_finite() && *start >= 0.0));
        prop_assert!(lyrics.words().iter().all(|word| !word.is_empty() && !word.contains(['\n', '\r'])));
        lyrics.language();
    }

    #[test]
    fn stamps_capitals_and_line_ends_do_not_change_the_words(
        lines in prop::collection::vec("(rain|sun|don't|lovin'|night)( (falls|on|me|you)){1,4}", 1..12),
        end in "\n|\r|\r\n",
    ) {
        let stamped = lines.iter().enumerate().map(|(second, line)| format!("[00:{:02}.00]{}", second + 1, line.to_uppercase().replace('\'', "’")));
        prop_assert_eq!(parse(&stamped.collect::<Vec<_>>().join(&end)).words(), parse(&lines.join("\n")).words());
    }
}
