//! GPT-2's way of writing any byte as a visible character, as in `Ġthe` for ` the`.

/// Visible Latin-1 bytes stand for themselves; the other 68 take U+0100 onwards, in order.
static CHARS: [char; 256] = {
    let mut chars = ['\0'; 256];
    let (mut byte, mut next) = (0, 0x100);
    while byte < 256 {
        let visible = matches!(byte, 0x21..=0x7E | 0xA1..=0xAC | 0xAE..=0xFF);
        chars[byte as usize] = char::from_u32(if visible { byte } else { next }).unwrap();
        next += !visible as u32;
        byte += 1;
    }
    chars
};

/// The last entry stands for all the higher code points.
static BYTES: [Option<u8>; 0x145] = {
    let mut bytes = [None; 0x145];
    let mut byte = 0;
    while byte < 256 {
        bytes[CHARS[byte] as usize] = Some(byte as u8);
        byte += 1;
    }
    bytes
};

pub fn to_char(byte: u8) -> char {
    CHARS[usize::from(byte)]
}

pub fn to_bytes(token: &str) -> Option<Vec<u8>> {
    let mut bytes = Vec::with_capacity(token.len());
    set_bytes(token, &mut bytes).then_some(bytes)
}

/// Returns false if the token has a character that is no byte.
pub fn set_bytes(token: &str, bytes: &mut Vec<u8>) -> bool {
    bytes.clear();
    // A character is one byte of UTF-8 or two. Writing at every byte, and keeping what ends one, takes no branch.
    bytes.resize(token.len(), 0);
    let (mut count, mut high_bits, mut are_bytes) = (0, 0, true);
    for unit in token.bytes() {
        let is_first_of_two = unit >= 0xC0;
        let code_point = high_bits | usize::from(unit & 0x7F);
        let byte = BYTES[code_point.min(BYTES.len() - 1)];
        are_bytes &= unit < 0xE0 && (is_first_of_two | byte.is_some());
        bytes[count] = byte.unwrap_or(0);
        count += usize::from(!is_first_of_two);
        high_bits = usize::from(is_first_of_two) * (usize::from(unit & 0x1F) << 6);
    }
    bytes.truncate(count);
    are_bytes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_characters_of_bytes_become_bytes() {
        for character in ('\0'..'\u{1000}').chain(['中', '🤗']) {
            let byte = (0..=255).find(|&byte| to_char(byte) == character);
            assert_eq!(to_bytes(&format!("Ġ{character}a")), byte.map(|byte| vec![b' ', byte, b'a']));
        }
    }
}
