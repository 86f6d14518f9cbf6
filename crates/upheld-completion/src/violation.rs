//! The reasons why a task is not done.

use std::fmt;

use upheld_model::{Text, limits};

use crate::Verdict;

macro_rules! kinds {
    ($($verdict:ident { $($kind:ident = $code:literal,)* })*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum ViolationKind {
            $($($kind,)*)*
        }

        impl ViolationKind {
            pub const ALL: &[Self] = &[$($(Self::$kind,)*)*];

            pub fn code(self) -> &'static str {
                match self {
                    $($(Self::$kind => $code,)*)*
                }
            }

            /// The verdict that this brings about, unless there is a graver one.
            pub fn verdict(self) -> Verdict {
                match self {
                    $($(Self::$kind)|* => Verdict::$verdict,)*
                }
            }
        }
    };
}

kinds! {
    InvalidSpecification {
        UnreadableSpecification = "unreadable-specification",
        InvalidSpecification = "invalid-specification",
    }
    InvalidObservation {
        UnreadableObservation = "unreadable-observation",
        MalformedObservation = "malformed-observation",
        ReleaseMismatch = "release-mismatch",
        SpecificationMismatch = "specification-mismatch",
        OracleMismatch = "oracle-mismatch",
        DuplicatePredicate = "duplicate-predicate",
        DuplicateEvidence = "duplicate-evidence",
        DuplicateArtifact = "duplicate-artifact",
        DuplicateReceipt = "duplicate-receipt",
        UnknownPredicate = "unknown-predicate",
        UnknownEvidence = "unknown-evidence",
        ByteCountMismatch = "byte-count-mismatch",
        ForbiddenEffect = "forbidden-effect",
        UnauthorizedEffect = "unauthorized-effect",
    }
    Incomplete {
        NotCompleted = "not-completed",
        MissingPredicate = "missing-predicate",
        FailedPredicate = "failed-predicate",
        UndecidedPredicate = "undecided-predicate",
        MissingEvidence = "missing-evidence",
        SubjectMismatch = "subject-mismatch",
        ProducerMismatch = "producer-mismatch",
        MissingOutput = "missing-output",
        SchemaMismatch = "schema-mismatch",
        MissingValidation = "missing-validation",
        MissingArtifact = "missing-artifact",
        MediaTypeMismatch = "media-type-mismatch",
        MissingEffect = "missing-effect",
        UnclassifiedEffect = "unclassified-effect",
        UnknownAuthorization = "unknown-authorization",
        BudgetExceeded = "budget-exceeded",
        UnknownUsage = "unknown-usage",
    }
}

/// One reason. It displays as a sentence that is safe in a terminal.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Violation {
    kind: ViolationKind,
    subject: Option<Text>,
    message: String,
}

impl Violation {
    pub fn kind(&self) -> ViolationKind {
        self.kind
    }

    pub fn code(&self) -> &'static str {
        self.kind.code()
    }

    /// The predicate, artifact, effect class or budget that this is about.
    pub fn subject(&self) -> Option<&str> {
        self.subject.as_deref()
    }
}

impl fmt::Display for Violation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

/// Counts every violation, and keeps a bounded number.
#[derive(Default)]
pub(crate) struct Violations {
    /// Kept apart, so that no number of lesser ones can crowd out the reason for the verdict.
    invalidating: Vec<Violation>,
    lesser: Vec<Violation>,
    pub(crate) total: usize,
}

impl Violations {
    pub(crate) fn add(&mut self, kind: ViolationKind, subject: Option<&str>, message: fmt::Arguments<'_>) {
        self.total += 1;
        let kept = if kind.verdict() == Verdict::Incomplete { &mut self.lesser } else { &mut self.invalidating };
        if kept.len() < limits::VIOLATIONS_LISTED {
            kept.push(Violation { kind, subject: subject.map(Text::new), message: message.to_string() });
        }
    }

    /// The gravest first.
    pub(crate) fn listed(self) -> Vec<Violation> {
        self.invalidating.into_iter().chain(self.lesser).take(limits::VIOLATIONS_LISTED).collect()
    }
}

/// A name from a document, in backticks. It is escaped only if it comes to be shown.
pub(crate) struct Quoted<'a>(pub(crate) &'a str);

impl fmt::Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "`{}`", upheld_model::text::safe(self.0))
    }
}
