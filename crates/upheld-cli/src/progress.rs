//! The progress bar on standard error.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicU64, Ordering};

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use upheld::Progress;

/// Less than this is read before a bar could be seen.
const QUIET_BYTES: u64 = 16 << 20;

/// Draws nothing until the input proves large.
#[derive(Default)]
pub(crate) struct Bar {
    total_bytes: OnceLock<u64>,
    read_bytes: AtomicU64,
    drawn: OnceLock<ProgressBar>,
}

impl Bar {
    pub(crate) fn show(&self, progress: Progress) {
        match progress {
            Progress::Started { total_bytes: Some(total) } => _ = self.total_bytes.set(total),
            Progress::Started { total_bytes: None } => {}
            Progress::Read { bytes } => {
                let read = self.read_bytes.fetch_add(bytes, Ordering::Relaxed) + bytes;
                if read > QUIET_BYTES {
                    self.drawn.get_or_init(|| self.draw()).set_position(read);
                }
            }
            Progress::Finished => self.drawn.get().into_iter().for_each(ProgressBar::finish_and_clear),
        }
    }

    fn draw(&self) -> ProgressBar {
        let total = self.total_bytes.get().copied();
        let template = match total {
            Some(_) => "reading {bar:30} {decimal_bytes} of {decimal_total_bytes}, {eta} left",
            None => "reading {spinner} {decimal_bytes}",
        };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        ProgressBar::with_draw_target(total, ProgressDrawTarget::stderr()).with_style(style)
    }
}
