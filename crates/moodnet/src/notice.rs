/// What a long call has to say besides its result, as a sentence.
#[derive(Clone, Copy, Debug)]
pub enum Notice<'a> {
    /// What it found or chose.
    Info(&'a str),
    /// Something that the caller may not expect.
    Warning(&'a str),
    /// A song or a row was left out.
    Skipped(&'a str),
    /// A data set or a method failed, and the rest go on.
    Failed(&'a str),
}
