//! Tells files that hold no text. No choice of encoding or of `errors` should make documents of those.

use encoding_rs::Encoding;

/// How much of a file's beginning is looked at.
pub(super) const SAMPLE_BYTES: usize = 4 << 10;

/// What is wrong with a file that starts with these bytes, if it is not text.
pub(super) fn complaint(
    start: &[u8],
    encoding: &'static Encoding,
    is_encoding_given: bool,
) -> Option<&'static str> {
    if Encoding::for_bom(start).is_some() || !encoding.is_ascii_compatible() {
        return None;
    }
    let start = &start[..start.len().min(SAMPLE_BYTES)];
    let count = |is_counted: fn(&u8) -> bool| start.iter().filter(|byte| is_counted(byte)).count();
    let nuls = count(|&byte| byte == 0);
    // Among random bytes about one in ten is a control that text seldom has.
    let controls = count(|byte| matches!(byte, 1..=8 | 0x0E..=0x1A | 0x1C..=0x1F));
    let is_utf8 = str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none());
    match start {
        [b'P', b'A', b'R', b'1', 0x15, ..] => {
            Some("this is a binary file: Parquet; name it .parquet, or pass format='parquet'")
        }
        [0x89, b'P', b'N', b'G', ..]
        | [0xFF, 0xD8, 0xFF, ..]
        | [b'P', b'K', 3, 4, ..]
        | [b'%', b'P', b'D', b'F', b'-', ..]
        | [0x7F, b'E', b'L', b'F', ..] => Some(BINARY),
        // UTF-16 without a BOM is often valid UTF-8, and would be read as single letters.
        _ if nuls > start.len() / 4 && !is_encoding_given => Some(BINARY_OR_UTF_16),
        _ if nuls > 0 && !is_utf8 && 30 * (nuls + controls) > start.len() => Some(BINARY_OR_UTF_16),
        _ => None,
    }
}

const BINARY: &str = "this is a binary file, not text; leave it out, as a glob such as '*.txt' does";
const BINARY_OR_UTF_16: &str = "there are NUL bytes, so this is a binary file; leave it out, or if it is UTF-16 without a BOM, pass encoding='utf-16-le'";
