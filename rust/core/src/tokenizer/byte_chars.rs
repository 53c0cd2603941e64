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

static BYTES: [Option<u8>; 0x144] = {
    let mut bytes = [None; 0x144];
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
    token.chars().all(|character| {
        BYTES.get(character as usize).copied().flatten().map(|byte| bytes.push(byte)).is_some()
    })
}
