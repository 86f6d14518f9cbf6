//! The standard's two closed enums, each in order from the mildest to the gravest.

macro_rules! closed_enum {
    ($(#[$doc:meta])* $name:ident, $count:literal: $($variant:ident = $text:literal),*) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum $name {
            $($variant),*
        }

        impl $name {
            pub const ALL: [Self; $count] = [$(Self::$variant),*];
            pub(crate) const NAMES: &[&str] = &[$($text),*];

            /// As a document spells it.
            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $text),*
                }
            }

            pub fn named(name: &str) -> Option<Self> {
                Self::ALL.into_iter().find(|known| known.name() == name)
            }
        }
    };
}

closed_enum! {
    /// What an action changes.
    EffectClass, 4:
    ReadOnly = "read_only",
    ReversibleInternal = "reversible_internal",
    External = "external",
    Irreversible = "irreversible"
}

closed_enum! {
    /// What must come before an action runs.
    Gate, 5:
    None = "none",
    Preview = "preview",
    ReviewRequired = "review_required",
    AuthorizationRequired = "authorization_required",
    Forbidden = "forbidden"
}

impl Gate {
    /// Whether a person has to say yes.
    pub fn needs_decision(self) -> bool {
        matches!(self, Self::ReviewRequired | Self::AuthorizationRequired)
    }
}
