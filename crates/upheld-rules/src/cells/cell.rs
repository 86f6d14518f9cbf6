use serde::{Deserialize, Serialize};
use upheld_model::{Nanos, Value};

use crate::choose::Doubt;
use crate::effects::{Lookup, Tally, Total};
use crate::findings::Findings;
use crate::records::{Census, Shelf};
use crate::rules::concordance::Place;
use crate::rules::no_repeated_calls::Alike;
use crate::rules::no_tool_cycles::Recent;
use crate::rules::seating::Seating;
use crate::rules::streak::Streak;
use crate::rules::tool_followed_by::Debt;
use crate::rules::trajectory::Progress;

/// Something that a cell can hold.
pub(crate) trait Stored: Clone {
    fn inside(cell: &Cell) -> Option<&Self>;
    fn inside_mut(cell: &mut Cell) -> Option<&mut Self>;
    fn into_cell(self) -> Cell;
}

macro_rules! cell_of {
    ($($variant:ident($content:ty)),* $(,)?) => {
        /// One small piece of a monitor's state. A store keeps it without looking inside.
        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        pub struct Cell(Content);

        #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
        enum Content {
            #[default]
            Empty,
            $($variant($content)),*
        }

        $(impl Stored for $content {
            fn inside(cell: &Cell) -> Option<&Self> {
                if let Content::$variant(content) = &cell.0 { Some(content) } else { None }
            }

            fn inside_mut(cell: &mut Cell) -> Option<&mut Self> {
                if let Content::$variant(content) = &mut cell.0 { Some(content) } else { None }
            }

            fn into_cell(self) -> Cell {
                Cell(Content::$variant(self))
            }
        })*
    };
}

cell_of! {
    Count(usize),
    Counts(Vec<usize>),
    Value(Value),
    Mark(Mark),
    Track(Track),
    Entry(Entry),
    Census(Census),
    Shelf(Shelf),
    Tally(Tally),
    Total(Total),
    Lookup(Lookup),
    Recent(Recent),
    Alike(Alike),
    Debt(Box<Debt>),
    Place(Place),
    Seating(Seating),
    Streak(Streak),
    Progress(Progress),
    Found((usize, Findings)),
}

/// An event that a monitor remembers.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Mark {
    /// Its place among all events.
    pub(crate) order: u64,
    /// Its position, if it is a call of the run that reads the mark.
    pub(crate) call: Option<u32>,
    pub(crate) time: Option<Nanos>,
    /// Why it may not count.
    pub(crate) doubt: Option<Doubt>,
}

/// How often something happened for one key, and when it last did.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Track {
    pub(crate) count: usize,
    /// How many of them have left the window.
    pub(crate) expired: usize,
    pub(crate) newest: Mark,
}

/// A value, and the event that it came from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) value: Value,
    pub(crate) mark: Mark,
}

impl Mark {
    pub(crate) fn position(&self) -> Option<usize> {
        usize::try_from(self.call?).ok()
    }
}
