//! Writes WAV files, for this crate's tests and the command's.

/// Puts a header before interleaved samples. `format` is 1 for integers and 3 for floats.
pub fn wav_file(format: u32, bits: u32, channels: u32, rate: u32, data: &[u8]) -> Vec<u8> {
    let (size, frame_bytes) = (data.len() as u32, channels * bits / 8);
    let fields = [16, format | channels << 16, rate, frame_bytes * rate, frame_bytes | bits << 16];
    let fields = fields.map(u32::to_le_bytes).concat();
    [
        b"RIFF",
        &(size + 36).to_le_bytes()[..],
        b"WAVEfmt ",
        &fields,
        b"data",
        &size.to_le_bytes(),
        data,
    ]
    .concat()
}
