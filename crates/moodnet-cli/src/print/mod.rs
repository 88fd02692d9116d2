//! Results as text and CSV, and messages on standard error.

pub mod models;
pub mod scores;
pub mod song_csv;
pub mod song_text;
pub mod summary;
pub mod tracks;

use std::borrow::Cow;
use std::io::Write;

use anstyle::{AnsiColor, Style};
use moodnet::Notice;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();

pub fn error(text: &str) {
    tagged(AnsiColor::Red, "error: ", text);
}

pub fn warning(text: &str) {
    tagged(AnsiColor::Yellow, "warning: ", text);
}

pub fn warnings(texts: &[String]) {
    for text in texts {
        warning(text);
    }
}

pub fn message(text: &str) {
    tagged(AnsiColor::White, "", text);
}

pub fn notice(notice: Notice<'_>) {
    match notice {
        Notice::Info(text) => message(text),
        Notice::Warning(text) | Notice::Skipped(text) => warning(text),
        Notice::Failed(text) => error(text),
    }
}

fn tagged(color: AnsiColor, tag: &str, text: &str) {
    let style = color.on_default().bold();
    let lines: Vec<_> = text.lines().map(inert).collect();
    // There is nowhere left to report that standard error is closed.
    writeln!(anstream::stderr(), "{style}{tag}{style:#}{}", lines.join("\n")).ok();
}

/// Users' text with its control characters spelled out, so that it cannot drive the terminal.
pub fn inert(text: &str) -> Cow<'_, str> {
    if !text.contains(char::is_control) {
        return text.into();
    }
    let escape = |letter: char| {
        if letter.is_control() { letter.escape_debug().to_string() } else { letter.to_string() }
    };
    text.chars().map(escape).collect::<String>().into()
}

/// "1 file", "2 files".
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Lines of text, each ended by a newline.
#[derive(Default)]
struct Page(String);

impl Page {
    fn line(&mut self, line: impl AsRef<str>) {
        self.0.push_str(line.as_ref().trim_end());
        self.0.push('\n');
    }

    /// Aligns the first `left_columns` to the left and the rest to the right, under a dim header.
    fn table(&mut self, rows: &[Vec<String>], left_columns: usize) {
        let rows: Vec<Vec<Cow<'_, str>>> =
            rows.iter().map(|row| row.iter().map(|cell| inert(cell)).collect()).collect();
        let width = |column: usize| {
            rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max()
        };
        let widths: Vec<usize> = (0..).map_while(width).collect();
        for (index, row) in rows.iter().enumerate() {
            let pad = |(column, (cell, &width)): (usize, (&Cow<'_, str>, &usize))| {
                if column < left_columns {
                    format!("{cell:<width$}")
                } else {
                    format!("{cell:>width$}")
                }
            };
            let line = row.iter().zip(&widths).enumerate().map(pad).collect::<Vec<_>>().join("  ");
            let style = if index == 0 { DIM } else { Style::new() };
            self.line(format!("  {style}{}{style:#}", line.trim_end()));
        }
    }
}
