//! Shares the blocks of every file among the cores.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Mutex, PoisonError};

use upheld_model::limits::DOCUMENT_BYTES;

use crate::blocks::{Block, Blocks, Buffer};
use crate::containers::otlp_protobuf;
use crate::harvest::{Find, Harvest, Harvester};
use crate::runaway::Watch;
use crate::source::{File, Progress};
use crate::{Options, documents};

/// A file, and how far it has been read.
struct Feed<'a> {
    file: &'a File<'a>,
    position: usize,
    state: Mutex<State<'a>>,
    watch: Watch,
    huge: &'a Mutex<()>,
}

#[derive(Default)]
struct State<'a> {
    /// `None` before the first block and after the last, so that few files are open at once.
    blocks: Option<Blocks<'a>>,
    taken: usize,
}

struct Worker<'a> {
    buffer: Buffer,
    harvester: Harvester<'a>,
    progress: Progress<'a>,
    /// By file and block.
    harvests: Vec<((usize, usize), Harvest)>,
}

/// What each block holds, with the position of its file, in the order of the input.
pub(crate) fn harvest(files: &[File<'_>], options: &Options, progress: Progress<'_>) -> Vec<(usize, Harvest)> {
    let huge = &Mutex::default();
    let feed = |(position, file)| Feed { file, position, state: Mutex::default(), watch: Watch::default(), huge };
    let feeds: Vec<Feed<'_>> = files.iter().enumerate().map(feed).collect();
    let worker =
        || Worker { buffer: Buffer::default(), harvester: Harvester::new(options), progress, harvests: Vec::new() };

    // Starting threads would cost more than reading one small file.
    let mut first = worker();
    let has_more = feeds.first().is_some_and(|feed| first.take_block(feed)) || feeds.len() > 1;
    let mut harvests = first.harvests;
    if has_more {
        let unclaimed = AtomicUsize::new(0);
        let by_thread = rayon::broadcast(|_| {
            let mut worker = worker();
            let own = std::iter::from_fn(|| feeds.get(unclaimed.fetch_add(1, Ordering::Relaxed)));
            // When no file is left to start, help with those that are still open.
            for feed in own.chain(&feeds) {
                while worker.take_block(feed) {}
            }
            worker.harvests
        });
        harvests.extend(by_thread.into_iter().flatten());
        harvests.sort_by_key(|(place, _)| *place);
    }
    let kept = |((position, block), harvest)| {
        let feed: &Feed<'_> = feeds.get::<usize>(position)?;
        Some((position, feed.watch.cut(block, harvest, &feed.file.name)?))
    };
    harvests.into_iter().filter_map(kept).collect()
}

impl<'a> Worker<'a> {
    /// Harvests the next block, if there is one, and says whether more may follow.
    fn take_block(&mut self, feed: &Feed<'a>) -> bool {
        let mut state = feed.state.lock().unwrap_or_else(PoisonError::into_inner);
        let place = (feed.position, state.taken);
        let opened = match state.blocks.take() {
            _ if feed.watch.has_seen_enough() => return false,
            Some(blocks) => Ok(blocks),
            None if state.taken == 0 => {
                feed.file.open(self.progress).map(|own| Blocks::new(own, self.harvester.options))
            }
            None => return false,
        };
        let block = opened.and_then(|mut blocks| {
            let block = blocks.next(&mut self.buffer, feed.huge);
            state.blocks = Some(blocks).filter(|blocks| !blocks.has_ended());
            block
        });
        state.taken += 1;
        let has_more = state.blocks.is_some();
        drop(state);

        self.harvester.source = feed.file.name.clone();
        let harvest = match block {
            Ok(Block::Json(bytes)) => documents::harvest(bytes, &mut self.harvester),
            Ok(Block::Protobuf(bytes)) => otlp_protobuf::harvest(bytes, &mut self.harvester),
            Ok(Block::TooLarge { lines, traces, was_last }) => {
                let rest = if was_last { ", and nothing after it was read" } else { "" };
                let message = format!("this document is larger than {} MiB, the limit{rest}", DOCUMENT_BYTES >> 20);
                let finds = traces.into_iter().map(|trace| Find::Damage { trace, line: 1 }).collect();
                Harvest { finds, ..self.harvester.failure(Some(1), message, lines) }
            }
            Err(error) => self.harvester.failure(None, format!("cannot be read: {error}"), 0),
        };
        feed.watch.add(place.1, &harvest);
        self.harvests.push((place, harvest));
        has_more
    }
}
