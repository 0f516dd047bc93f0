//! Finds the end of a JSON value that arrives in pieces.

use crate::limits::{MAX_NESTING, nested_too_deeply};
use crate::{InputError, Result};

const BLOCK: usize = 64;

#[derive(Default)]
pub(super) struct Scanner {
    depth: usize,
    in_string: bool,
    /// The last piece ended in a backslash.
    escaped: bool,
}

impl Scanner {
    /// Whether a string, array or object is open.
    pub fn is_inside(&self) -> bool {
        self.depth > 0 || self.in_string
    }

    /// How many bytes of this piece belong to the value, if it ends here.
    pub fn find_end(&mut self, piece: &[u8]) -> Result<Option<usize>> {
        let mut escaped = self.escaped.then_some(0);
        for (start, block) in (0..).step_by(BLOCK).zip(piece.chunks(BLOCK)) {
            let mut places = match block.try_into() {
                Ok(block) if self.is_inside() => telling_places(block),
                _ => u64::MAX >> (BLOCK - block.len()),
            };
            while places != 0 {
                let at = start + places.trailing_zeros() as usize;
                places &= places - 1;
                match piece[at] {
                    _ if escaped == Some(at) => {}
                    b'"' if self.in_string && self.depth == 0 => return Ok(Some(at + 1)),
                    b'"' => self.in_string = !self.in_string,
                    b'\\' if self.in_string => escaped = Some(at + 1),
                    b'\n' if self.in_string => {
                        return Err(InputError::new("not valid JSON: a line ends inside a string"));
                    }
                    _ if self.in_string => {}
                    b'{' | b'[' if self.depth == MAX_NESTING => return Err(nested_too_deeply()),
                    b'{' | b'[' => self.depth += 1,
                    b'}' | b']' | b',' | b' ' | b'\t' | b'\r' | b'\n' if self.depth == 0 => {
                        return Ok(Some(at));
                    }
                    b'}' | b']' if self.depth == 1 => return Ok(Some(at + 1)),
                    b'}' | b']' => self.depth -= 1,
                    _ => {}
                }
            }
        }
        self.escaped = escaped == Some(piece.len());
        Ok(None)
    }
}

/// A bit for each quote, backslash, line break and bracket. It has no branches, so that the
/// compiler can use vector instructions.
fn telling_places(block: &[u8; BLOCK]) -> u64 {
    let mut flags = [0; BLOCK];
    for (flag, &byte) in flags.iter_mut().zip(block) {
        // A square bracket is a curly one without this bit.
        let is_bracket = (byte | 0x20 == b'{') | (byte | 0x20 == b'}');
        *flag = u8::from(is_bracket | (byte == b'"') | (byte == b'\\') | (byte == b'\n'));
    }
    // The product has the lowest bit of each of eight bytes in its top byte.
    let gather =
        |eight: [u8; 8]| u64::from_le_bytes(eight).wrapping_mul(0x0102_0408_1020_4080) >> 56;
    flags.as_chunks().0.iter().rfold(0, |places, &eight| places << 8 | gather(eight))
}

#[cfg(test)]
mod tests {
    use rand::rngs::ChaCha8Rng;
    use rand::seq::IndexedRandom;
    use rand::{RngExt, SeedableRng};
    use serde_json::Value;

    use super::*;

    fn text(random: &mut ChaCha8Rng) -> String {
        let letters: Vec<char> = "\"\\\n{}[], aaaaaaaaé".chars().collect();
        (0..random.random_range(0..90)).map(|_| letters.choose(random).unwrap()).collect()
    }

    fn value(random: &mut ChaCha8Rng, depth: u8) -> Value {
        let items = 0..random.random_range(0..4);
        match random.random_range(0..if depth > 0 { 5 } else { 2 }) {
            0 => random.random::<i64>().into(),
            1 => text(random).into(),
            2 => items.map(|_| value(random, depth - 1)).collect(),
            _ => items.map(|_| (text(random), value(random, depth - 1))).collect(),
        }
    }

    #[test]
    fn a_value_ends_where_it_does_however_it_is_cut() {
        for seed in 0..2000 {
            let random = &mut ChaCha8Rng::seed_from_u64(seed);
            let own = serde_json::to_string_pretty(&value(random, 4)).unwrap();
            let (all, size) = (format!("{own},{own}"), random.random_range(1..300));
            let (mut scanner, mut pieces) =
                (Scanner::default(), all.as_bytes().chunks(size).zip(0..));
            let end =
                pieces.find_map(|(it, index)| Some(index * size + scanner.find_end(it).unwrap()?));
            assert_eq!(end, Some(own.len()), "{own} in pieces of {size}");
        }
    }
}
