//! Skips a string a block at a time. Most of a trace is JSON inside strings, and jiter slows down at each escape.

use wide::u8x32;

const BLOCK: usize = 32;

/// The length of the string that `text` starts with, quotes included. `None` leaves it to the parser: it is no valid
/// string, or it has a surrogate.
#[inline]
pub(super) fn length(text: &[u8]) -> Option<usize> {
    let inside = text.strip_prefix(b"\"")?;
    let (mut start, mut starts_escaped) = (0, 0);
    loop {
        let rest = inside.get(start..)?;
        let block = u8x32::from_array(rest.first_chunk().copied().unwrap_or_else(|| padded(rest)));
        let [quotes, backslashes] = [b'"', b'\\'].map(|byte| block.simd_eq(u8x32::splat(byte)).to_bitmask());
        let controls = block.min(u8x32::splat(0x1f)).simd_eq(block).to_bitmask();
        let escaped = escaped_bytes(backslashes, &mut starts_escaped);
        let ends = quotes & !escaped;
        let before_end = ends.wrapping_sub(1) & !ends;
        let mut unusual = (controls | (escaped & !quotes & !backslashes)) & before_end;
        while unusual != 0 {
            is_escape(rest.get(unusual.trailing_zeros() as usize..)?).then_some(())?;
            unusual &= unusual - 1;
        }
        if ends != 0 {
            return Some(start + ends.trailing_zeros() as usize + 2);
        }
        start += BLOCK;
    }
}

/// The padding is of control characters, which no string may hold.
fn padded(rest: &[u8]) -> [u8; BLOCK] {
    let mut block = [0; BLOCK];
    block.iter_mut().zip(rest).for_each(|(slot, byte)| *slot = *byte);
    block
}

/// The bytes that follow an odd number of backslashes. The subtraction borrows through each run of backslashes, which
/// marks every second byte from the run's start.
#[inline]
fn escaped_bytes(backslashes: u32, starts_escaped: &mut u32) -> u32 {
    const ODD_BITS: u32 = 0xAAAA_AAAA;
    let runs = backslashes & !*starts_escaped;
    let alternating = (runs << 1 | ODD_BITS).wrapping_sub(runs) ^ ODD_BITS;
    let escaped = alternating ^ (backslashes | *starts_escaped);
    *starts_escaped = (alternating & backslashes) >> (BLOCK - 1);
    escaped
}

#[inline]
fn is_escape(after_backslash: &[u8]) -> bool {
    match after_backslash {
        [b'u', b'd' | b'D', ..] => false,
        [b'u', digits @ ..] => digits.first_chunk::<4>().is_some_and(|digits| digits.iter().all(u8::is_ascii_hexdigit)),
        other => matches!(other, [b'n' | b't' | b'r' | b'/' | b'b' | b'f', ..]),
    }
}
