//! The hot frame: a flat object of plain ASCII strings, unsigned numbers and literals, in any key order and spacing.
//! Anything else is left to the general path, and a property test holds the two equal.

use wide::{i8x16, u8x16};

use super::{Frame, Value};
use crate::json::number;

/// `None` says only that `data` is unusual.
pub fn scan(data: &[u8]) -> Option<Frame<'_>> {
    let mut frame = Frame { raw: data, ..Frame::default() };
    members(data, &mut |key, value, _| frame.set(key, value)).map(|()| frame)
}

/// Takes a member's key, its value, and that value's JSON.
type Visit<'v, 'a> = &'v mut dyn FnMut(&[u8], Value<'a>, &'a [u8]);

#[inline(never)]
pub(super) fn members<'a>(data: &'a [u8], visit: Visit<'_, 'a>) -> Option<()> {
    let mut rest = after(data, b'{')?;
    loop {
        let (key, tail) = string(after(rest, b'"')?)?;
        let json = skip_space(after(tail, b':')?);
        let (value, tail) = value(json)?;
        visit(key, value, &json[..json.len() - tail.len()]);
        match skip_space(tail) {
            [b',', tail @ ..] => rest = tail,
            [b'}', tail @ ..] => return skip_space(tail).is_empty().then_some(()),
            _ => return None,
        }
    }
}

#[inline(always)]
fn skip_space(mut input: &[u8]) -> &[u8] {
    while let [b' ', rest @ ..] = input {
        input = rest;
    }
    input
}

#[inline(always)]
fn after(input: &[u8], expected: u8) -> Option<&[u8]> {
    skip_space(input).split_first().filter(|(first, _)| **first == expected).map(|(_, rest)| rest)
}

#[inline(always)]
fn value(input: &[u8]) -> Option<(Value<'_>, &[u8])> {
    match input {
        [b'"', rest @ ..] => string(rest).map(|(text, rest)| (Value::Text(text.into()), rest)),
        [b't', b'r', b'u', b'e', rest @ ..] => Some((Value::True, rest)),
        [b'f', b'a', b'l', b's', b'e', rest @ ..] => Some((Value::Other, rest)),
        [b'n', b'u', b'l', b'l', rest @ ..] => Some((Value::Null, rest)),
        _ => unsigned(input),
    }
}

#[inline(always)]
pub(super) fn unsigned(input: &[u8]) -> Option<(Value<'_>, &[u8])> {
    let (mut count, mut rest) = (0u64, input);
    while let [digit @ b'0'..=b'9', tail @ ..] = rest {
        (count, rest) = (count.wrapping_mul(10).wrapping_add(u64::from(digit - b'0')), tail);
    }
    let whole = input.len() - rest.len();
    if whole == 0 || whole > 1 && input[0] == b'0' {
        return None;
    }
    if let [b'.', b'0'..=b'9', fraction @ ..] = rest {
        let end = whole + 2 + fraction.iter().take_while(|byte| byte.is_ascii_digit()).count();
        return Some((Value::Number(number(std::str::from_utf8(&input[..end]).ok()?)?), &input[end..]));
    }
    // Fifteen digits are exact in the general path's floating point.
    (whole <= 15).then_some((Value::Count(count), rest))
}

/// Splits at the closing quote, sixteen bytes at a time, unless an escape or a byte outside printable ASCII comes first.
#[inline(always)]
pub(super) fn string(input: &[u8]) -> Option<(&[u8], &[u8])> {
    let mut rest = input;
    while let Some((block, tail)) = rest.split_first_chunk::<16>() {
        // As signed numbers, the bytes above ASCII are below the space too.
        let (block, each) = (u8x16::from(*block).cast_signed(), |byte: u8| i8x16::splat(byte.cast_signed()));
        let stops = (block.simd_eq(each(b'"')) | block.simd_eq(each(b'\\')) | block.simd_lt(each(b' '))).to_bitmask();
        if stops != 0 {
            rest = &rest[stops.trailing_zeros() as usize..];
            break;
        }
        rest = tail;
    }
    loop {
        match rest {
            [b'"', tail @ ..] => return Some((&input[..input.len() - rest.len()], tail)),
            [b' '..=b'[' | b']'..=0x7f, tail @ ..] => rest = tail,
            _ => return None,
        }
    }
}
