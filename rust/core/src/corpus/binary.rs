//! Tells files that hold no text. No choice of encoding or of `errors` should make documents of those.

use encoding_rs::Encoding;

use super::FileOptions;
use crate::Result;

/// How much of a file's beginning is looked at.
pub(super) const SAMPLE_BYTES: usize = 4 << 10;
/// A crash can leave a file with NULs in place of its end. Such a file is damaged text, and not binary.
pub(super) const NUL_PADDING: &str = "\0\0\0\0";

enum Binary {
    Parquet,
    Zip,
    MaybeUtf16,
    Other,
}

/// What is wrong with a file that starts with these bytes, if it is not text.
pub(super) fn complaint(start: &[u8], options: &FileOptions) -> Result<Option<String>> {
    let leave_out = if options.member.is_some() {
        "pass on_error='skip', or name one file or folder of the archive, as in 'texts.zip/train'"
    } else {
        "leave it out, as a glob such as '*.txt' does"
    };
    Ok(recognize(start, options.encoding()?, options.encoding.is_some()).map(|binary| match binary {
        Binary::Parquet if options.member.is_some() || options.is_pipe() => {
            "this is a binary file: Parquet, which cannot be read from an archive or a pipe; save it as a .parquet file".into()
        }
        Binary::Parquet => "this is a binary file: Parquet; name it .parquet, or pass format='parquet'".into(),
        Binary::Zip if options.is_pipe() => {
            "a zip archive cannot be read from a pipe, as its list of files is at its end; save it as a .zip file".into()
        }
        Binary::Zip if options.member.is_none() => {
            format!("this is a binary file; if it is a zip archive of texts, name it .zip, or else {leave_out}")
        }
        Binary::Zip | Binary::Other => format!("this is a binary file, not text; {leave_out}"),
        Binary::MaybeUtf16 => format!(
            "there are NUL bytes, so this is a binary file; {leave_out}, or if it is UTF-16 without a BOM, pass encoding='utf-16-le'"
        ),
    }))
}

fn recognize(start: &[u8], encoding: &'static Encoding, is_encoding_given: bool) -> Option<Binary> {
    if Encoding::for_bom(start).is_some() || !encoding.is_ascii_compatible() {
        return None;
    }
    let start = without_padding(&start[..start.len().min(SAMPLE_BYTES)]);
    let count = |is_counted: fn(&u8) -> bool| start.iter().filter(|byte| is_counted(byte)).count();
    let nuls = count(|&byte| byte == 0);
    // Among random bytes about one in ten is a control that text seldom has.
    let controls = count(|byte| matches!(byte, 1..=8 | 0x0E..=0x1A | 0x1C..=0x1F));
    let is_utf8 = str::from_utf8(start).err().is_none_or(|error| error.error_len().is_none());
    match start {
        [b'P', b'A', b'R', b'1', 0x15, ..] => Some(Binary::Parquet),
        [b'P', b'K', 3, 4, ..] => Some(Binary::Zip),
        [0x89, b'P', b'N', b'G', ..]
        | [0xFF, 0xD8, 0xFF, ..]
        | [b'%', b'P', b'D', b'F', b'-', ..]
        | [0x7F, b'E', b'L', b'F', ..] => Some(Binary::Other),
        // UTF-16 without a BOM is often valid UTF-8, and would be read as single letters.
        _ if nuls > start.len() / 4 && !is_encoding_given => Some(Binary::MaybeUtf16),
        _ if nuls > 0 && !is_utf8 && 30 * (nuls + controls) > start.len() => Some(Binary::MaybeUtf16),
        _ => None,
    }
}

/// Takes off the NULs at the end, if what comes before them has lines and no other NUL.
fn without_padding(start: &[u8]) -> &[u8] {
    let (text, rest) = start.split_at(memchr::memchr(0, start).unwrap_or(start.len()));
    let is_padding = rest.len() >= NUL_PADDING.len() && rest.iter().all(|&byte| byte == 0);
    if is_padding && text.contains(&b'\n') { text } else { start }
}
