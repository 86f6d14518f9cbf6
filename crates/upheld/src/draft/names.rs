//! What the name of a tool or a field suggests. A trace does not say which tools change things.

use upheld_model::NamePattern;

const READS: &str = "get list find search lookup look read fetch query retrieve show view describe check verify \
    validate inspect load count calculate compute think preview estimate quote browse grep glob is has can";
const WRITES: &str = "create add insert update modify edit change set put patch write save cancel issue refund \
    charge pay transfer book reserve place submit return exchange approve reject close open reopen assign grant \
    apply deploy publish merge push commit schedule move rename upload enable disable suspend resume reset restart \
    ship process execute make register upgrade downgrade withdraw deposit buy sell archive restore lock unlock";
const TELLS: &str = "notify send email post reply alert log record";
const DESTROYS: &str = "delete remove drop destroy purge wipe erase truncate terminate revoke";
const KEYS: &str = "id uuid guid number no ref reference sku key";
/// Keys of an attempt or a session, and not of the thing acted on.
const PLUMBING: &str = "idempotency request trace span session correlation call page api access private";
const SECRETS: &str = "password passwd secret token credential auth pin otp ssn cvv";
const PERSONAL: &str = "blood gender sex marital health medical religion visa patient immigration";
const CHOICES: &str = "status type kind mode currency class cabin tier level category channel priority severity \
    method format unit action operation role plan reason environment env visibility";
const MONEY: &str = "amount total price cost cents fee balance usd";
const QUANTITIES: &str = "quantity qty count percent percentage discount";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verb {
    Reads,
    Writes,
    Tells,
    Destroys,
    Unknown,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Field {
    /// It names the thing that a call is about.
    Key,
    /// It holds one of a few words. Only these fields' values are ever copied into a draft.
    Choice,
    Money,
    Quantity,
    Other,
}

impl Verb {
    /// The first verb in a tool's name.
    pub(super) fn of(tool: &str) -> Self {
        words(NamePattern::own_name(tool)).iter().find_map(|word| Self::of_word(word)).unwrap_or(Self::Unknown)
    }

    fn of_word(word: &str) -> Option<Self> {
        let verbs = [(READS, Self::Reads), (WRITES, Self::Writes), (TELLS, Self::Tells), (DESTROYS, Self::Destroys)];
        verbs.into_iter().find(|(list, _)| is_in(list, word)).map(|(_, verb)| verb)
    }

    pub(super) fn changes_things(self) -> bool {
        matches!(self, Self::Writes | Self::Tells | Self::Destroys)
    }
}

impl Field {
    pub(super) fn of(name: &str) -> Self {
        let words = words(name);
        let has = |list| words.iter().any(|word| is_in(list, word));
        let ends_in = |list| words.last().is_some_and(|word| is_in(list, word));
        // A path would take such a name apart.
        if name.contains(['.', '[', ']']) || has(SECRETS) {
            Self::Other
        } else if ends_in(KEYS) {
            if has(PLUMBING) { Self::Other } else { Self::Key }
        } else if ends_in(CHOICES) {
            if has(PERSONAL) { Self::Other } else { Self::Choice }
        } else if has(MONEY) {
            Self::Money
        } else if has(QUANTITIES) {
            Self::Quantity
        } else {
            Self::Other
        }
    }
}

/// Whether `key` is that of the thing which `name` speaks of, as `order_id` is for `cancel_order` and `orders`.
pub(super) fn is_key_of(key: &str, name: &str) -> bool {
    let (key, name) = (words(key), words(name));
    let stem = key.split_last().map_or(&[][..], |(_, stem)| stem);
    stem.iter().all(|part| name.iter().any(|word| word == part || *word == plural(part)))
}

/// What a tool makes or reads: `refunds`, for `issue_refund`.
pub(super) fn things(tool: &str) -> String {
    let mut words = words(NamePattern::own_name(tool));
    words.retain(|word| word.chars().all(|letter| letter.is_ascii_lowercase()) && !is_in("details info by", word));
    let verbs = usize::from(words.len() > 1 && words.first().is_some_and(|word| Verb::of_word(word).is_some()));
    match words.get(verbs..).unwrap_or_default().join("_").as_str() {
        // Conditions have their own `args`.
        "" | "arg" | "args" => "calls".into(),
        noun => plural(noun),
    }
}

/// A rule's id.
pub(super) fn slug(parts: &[&str]) -> String {
    parts.iter().flat_map(|part| words(NamePattern::own_name(part))).take(12).collect::<Vec<_>>().join("-")
}

/// `name`, with a number after it if it is taken.
pub(super) fn unused(name: &str, separator: char, is_taken: impl Fn(&str) -> bool) -> String {
    let numbered = (2_usize..).map(|number| format!("{name}{separator}{number}"));
    std::iter::once(name.to_owned()).chain(numbered).find(|name| !is_taken(name)).unwrap_or_default()
}

fn plural(noun: &str) -> String {
    match noun.strip_suffix('y') {
        Some(stem) if !stem.ends_with(['a', 'e', 'o', 'u']) => format!("{stem}ies"),
        _ if noun.ends_with("ss") => format!("{noun}es"),
        _ if noun.ends_with('s') => noun.to_owned(),
        _ => format!("{noun}s"),
    }
}

fn is_in(list: &str, word: &str) -> bool {
    list.split(' ').any(|known| known == word)
}

/// In lower case, from snake, kebab or camel case.
fn words(name: &str) -> Vec<String> {
    let (mut spaced, mut was_lower) = (String::new(), false);
    for letter in name.chars() {
        spaced.extend((was_lower && letter.is_uppercase()).then_some(' '));
        spaced.extend(letter.to_lowercase());
        was_lower = letter.is_lowercase();
    }
    spaced.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).map(Into::into).collect()
}
