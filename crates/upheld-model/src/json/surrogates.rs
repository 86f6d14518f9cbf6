/// Rewrites each `\uXXXX` escape that is half of a surrogate pair to `\ufffd`, so offsets stay the same.
///
/// JavaScript and Python write such escapes when a string was cut inside an emoji.
pub fn replace_lone_surrogates(text: &str) -> String {
    const ESCAPE: usize = 6;
    let unit = |at: usize| {
        let digits = text.get(at..at + ESCAPE)?.strip_prefix("\\u")?;
        u16::from_str_radix(digits, 16).ok()
    };
    let mut repaired = text.to_owned();
    let mut resume = 0;
    for at in memchr::memchr_iter(b'\\', text.as_bytes()) {
        if at < resume {
            continue;
        }
        resume = at + 2;
        match unit(at) {
            Some(0xD800..=0xDBFF) if matches!(unit(at + ESCAPE), Some(0xDC00..=0xDFFF)) => resume = at + 2 * ESCAPE,
            Some(0xD800..=0xDFFF) => repaired.replace_range(at..at + ESCAPE, "\\ufffd"),
            _ => {}
        }
    }
    repaired
}
