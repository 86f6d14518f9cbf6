//! Passes over and decodes strings a block at a time. Most of a trace is JSON inside strings, and jiter slows down at
//! each escape.

use wide::u8x16;

const BLOCK: usize = 64;
/// Most keys, and most stretches between two escapes, are shorter.
const SHORT: usize = 16;

/// How many bytes come before the first quote, backslash or control character.
#[inline(always)]
pub(super) fn plain_length(inside: &[u8]) -> usize {
    let Some((first, rest)) = inside.split_first_chunk() else { return long_plain_length(inside) };
    match (first_stop(first), rest.first_chunk()) {
        (Some(stop), _) => stop,
        (None, Some(second)) if let Some(stop) = first_stop(second) => SHORT + stop,
        (None, _) => long_plain_length(rest).wrapping_add(SHORT),
    }
}

#[inline(never)]
fn long_plain_length(inside: &[u8]) -> usize {
    let (chunks, tail) = inside.as_chunks();
    let in_tail = || tail.iter().take_while(|byte| !matches!(byte, b'"' | b'\\' | ..0x20)).count();
    let stop = chunks.iter().enumerate().find_map(|(index, chunk)| Some(index * SHORT + first_stop(chunk)?));
    stop.unwrap_or_else(|| inside.len() - tail.len() + in_tail())
}

#[inline(always)]
fn first_stop(chunk: &[u8; SHORT]) -> Option<usize> {
    let chunk = u8x16::from_array(*chunk);
    // Flipping this bit swaps the quote with the first byte after the control characters.
    let flipped = chunk ^ u8x16::splat(b'"' ^ 0x20);
    let stops = chunk.simd_eq(u8x16::splat(b'\\')) | flipped.min(u8x16::splat(0x20)).simd_eq(flipped);
    places(stops.to_bitmask().into()).next()
}

/// How many bytes come before the quote that ends a string. `None` leaves it to the parser: it is no valid string, or
/// it has a surrogate.
pub(super) fn length(inside: &[u8]) -> Option<usize> {
    let (mut rest, mut starts_escaped) = (inside, 0);
    loop {
        let block = Block::at(rest);
        let (quotes, backslashes) = (block.places_of(b'"'), block.places_of(b'\\'));
        let escaped = escaped_bytes(backslashes, &mut starts_escaped);
        let ends = quotes & !escaped;
        let unusual = block.controls() | (escaped & !quotes & !backslashes);
        if ends | unusual != 0 {
            let before_end = ends.wrapping_sub(1) & !ends;
            places(unusual & before_end).all(|at| rest.get(at..).is_some_and(is_escape)).then_some(())?;
            if ends != 0 {
                return Some(inside.len() - rest.len() + ends.trailing_zeros() as usize);
            }
        }
        rest = rest.get(BLOCK..)?;
    }
}

/// The text of a valid string without its quotes. `None` leaves it to the parser: it has a surrogate.
pub(super) fn decoded(inside: &str) -> Option<String> {
    let inside = inside.as_bytes();
    let mut text = vec![0; inside.len() + SHORT];
    let (mut read, mut written, mut starts_escaped) = (0, 0, 0);
    for start in (0..inside.len()).step_by(BLOCK) {
        let backslashes = Block::at(inside.get(start..)?).places_of(b'\\');
        for at in places(escaped_bytes(backslashes, &mut starts_escaped)).map(|at| start + at) {
            let before = at.wrapping_sub(read).wrapping_sub(1);
            let (from, to) = (inside.get(read..)?, text.get_mut(written..)?);
            // A copy of a fixed size needs no call.
            let short = from.first_chunk::<SHORT>().zip(to.first_chunk_mut::<SHORT>()).map(|(from, to)| *to = *from);
            if short.is_none() || before > SHORT {
                to.get_mut(..before)?.copy_from_slice(from.get(..before)?);
            }
            (read, written) = (at, written.wrapping_add(before));
            // A quote stands for itself, and goes with the next stretch.
            let Some(escaped) = inside.get(at).copied().filter(|escaped| *escaped != b'"') else { continue };
            let (escape, character) = match unescaped(escaped) {
                Some(byte) => to.get_mut(before).map(|slot| *slot = byte).map(|()| (1, 1))?,
                None => ("u0000".len(), numbered(inside.get(at..)?)?.encode_utf8(to.get_mut(before..)?).len()),
            };
            (read, written) = (read + escape, written + character);
        }
    }
    text.truncate(written);
    text.extend_from_slice(inside.get(read..)?);
    String::from_utf8(text).ok()
}

#[derive(Clone, Copy)]
struct Block([u8x16; BLOCK / SHORT]);

impl Block {
    /// A last block is padded with control characters, which no string may hold.
    #[inline(always)]
    fn at(rest: &[u8]) -> Self {
        let of = |bytes: &[u8; BLOCK]| {
            let quarter = |index| bytes.as_chunks().0.get(index).copied().map_or(u8x16::ZERO, u8x16::from_array);
            Self([quarter(0), quarter(1), quarter(2), quarter(3)])
        };
        rest.first_chunk().map(of).unwrap_or_else(|| {
            let mut padded = [0; BLOCK];
            padded.iter_mut().zip(rest).for_each(|(slot, byte)| *slot = *byte);
            of(&padded)
        })
    }

    #[inline(always)]
    fn bits(self, test: impl Fn(u8x16) -> u8x16) -> u64 {
        self.0.into_iter().rfold(0, |bits, quarter| bits << SHORT | u64::from(test(quarter).to_bitmask()))
    }

    #[inline(always)]
    fn places_of(self, byte: u8) -> u64 {
        self.bits(|quarter| quarter.simd_eq(u8x16::splat(byte)))
    }

    #[inline(always)]
    fn controls(self) -> u64 {
        let is_control = |bytes: u8x16| bytes.min(u8x16::splat(0x1f)).simd_eq(bytes);
        let least = self.0.into_iter().fold(u8x16::MAX, u8x16::min);
        if is_control(least).to_bitmask() == 0 { 0 } else { self.bits(is_control) }
    }
}

#[inline(always)]
fn places(mut bits: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = (bits != 0).then(|| bits.trailing_zeros() as usize);
        bits &= bits.wrapping_sub(1);
        lowest
    })
}

/// The bytes that follow an odd number of backslashes. The subtraction borrows through each run of backslashes, which
/// marks every second byte from the run's start.
#[inline(always)]
fn escaped_bytes(backslashes: u64, starts_escaped: &mut u64) -> u64 {
    const ODD_BITS: u64 = 0xAAAA_AAAA_AAAA_AAAA;
    let runs = backslashes & !*starts_escaped;
    let alternating = (runs << 1 | ODD_BITS).wrapping_sub(runs) ^ ODD_BITS;
    let escaped = alternating ^ (backslashes | *starts_escaped);
    *starts_escaped = (alternating & backslashes) >> (BLOCK - 1);
    escaped
}

#[inline(always)]
fn unescaped(after_backslash: u8) -> Option<u8> {
    match after_backslash {
        b'"' | b'\\' | b'/' => Some(after_backslash),
        b'n' => Some(b'\n'),
        b't' => Some(b'\t'),
        b'r' => Some(b'\r'),
        b'b' => Some(0x08),
        b'f' => Some(0x0c),
        _ => None,
    }
}

/// The character of a `\u` escape, unless it is a surrogate.
fn numbered(after_backslash: &[u8]) -> Option<char> {
    let digits = after_backslash.strip_prefix(b"u")?.first_chunk::<4>()?;
    char::from_u32(digits.iter().try_fold(0, |code, digit| Some(code << 4 | char::from(*digit).to_digit(16)?))?)
}

#[inline]
fn is_escape(after_backslash: &[u8]) -> bool {
    after_backslash.first().copied().and_then(unescaped).is_some() || numbered(after_backslash).is_some()
}
