//! `unchanged`: the state of every file that some globs match, and how two such states differ.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::{self, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use upheld_model::Text;
use upheld_model::text::{clipped, safe};
use walkdir::WalkDir;

use super::{Digester, Finding, first_of};
use crate::done::state;

const PATH_CHARS: usize = 200;

pub(crate) struct Globs {
    /// As written, in the order of `included`.
    written: Vec<Text>,
    included: GlobSet,
    excluded: GlobSet,
    /// The folders that are excluded with all that is in them.
    skipped: GlobSet,
    reaches: Vec<Reach>,
}

/// Where a glob's matches can lie, so that no other folder is opened.
struct Reach {
    /// The `..`s that it starts with.
    base: PathBuf,
    /// Its components up to the first wildcard.
    prefix: PathBuf,
    most_components: usize,
}

/// Files by their paths from the contract's folder.
#[derive(Default, Deserialize, Serialize)]
pub(crate) struct Snapshot(BTreeMap<String, Entry>);

/// A file's type and permissions, and the digests of a link's target and of the content.
#[derive(PartialEq, Deserialize, Serialize)]
struct Entry(u32, String);

impl Globs {
    /// Fails with the position of the pattern at fault.
    pub(crate) fn new(patterns: &[Text]) -> Result<Self, (usize, String)> {
        let [mut included, mut excluded, mut skipped] = [(); 3].map(|()| Vec::new());
        let (mut written, mut reaches) = (Vec::new(), Vec::new());
        for (position, pattern) in patterns.iter().enumerate() {
            let glob = |text: &str| {
                let built = GlobBuilder::new(text).literal_separator(true).build();
                built.map_err(|error| (position, format!("invalid glob: {}", safe(&error.kind().to_string()))))
            };
            let text = pattern.strip_prefix('!').unwrap_or(pattern).trim_start_matches("./");
            if pattern.starts_with('!') {
                excluded.push(glob(text)?);
                skipped.extend(text.strip_suffix("/**").map(glob).transpose()?);
            } else {
                included.push(glob(text)?);
                written.push(pattern.clone());
                reaches.push(Reach::of(text));
            }
        }
        if included.is_empty() {
            return Err((usize::MAX, "no glob here includes a file".into()));
        }
        let set = |globs: Vec<Glob>| GlobSet::new(globs).map_err(|error| (usize::MAX, error.kind().to_string()));
        Ok(Self { written, included: set(included)?, excluded: set(excluded)?, skipped: set(skipped)?, reaches })
    }

    /// Like [`Globs::snapshot`], but a glob that matches nothing is an error: it is more likely a slip than a wish.
    pub(crate) fn baseline(&self, folder: &Path) -> Result<Snapshot, String> {
        let files = self.files(folder)?;
        let mut idle: BTreeSet<usize> = (0..self.written.len()).collect();
        for file in &files {
            if idle.is_empty() {
                break;
            }
            self.included.matches(file).iter().for_each(|position| _ = idle.remove(position));
        }
        match idle.first().and_then(|position| self.written.get(*position)) {
            Some(glob) => Err(format!("`{}` matches no file; `name/**` stands for all in a folder", safe(glob))),
            None => Snapshot::of(&files, folder),
        }
    }

    pub(crate) fn snapshot(&self, folder: &Path) -> Result<Snapshot, String> {
        Snapshot::of(&self.files(folder)?, folder)
    }

    fn files(&self, folder: &Path) -> Result<Vec<PathBuf>, String> {
        let folder = folder.canonicalize().map_err(|why| format!("cannot read the contract's folder: {why}"))?;
        let own_state = folder.join(state::FOLDER);
        let mut files = Vec::new();
        for base in self.reaches.iter().map(|reach| &reach.base).collect::<BTreeSet<_>>() {
            let root = folder.ancestors().take(base.components().count() + 1).last().unwrap_or(&folder);
            // Each link to a folder is followed once, so that no web of links can multiply the work.
            let mut followed = BTreeSet::new();
            let mut pending = VecDeque::from([(root.to_owned(), base.clone())]);
            while let Some((root, name)) = pending.pop_front() {
                let named = |path: &Path| name.join(path.strip_prefix(&root).unwrap_or(path));
                let walk = WalkDir::new(&root).into_iter().filter_entry(|entry| {
                    let path = entry.path();
                    !entry.file_type().is_dir()
                        || (path != own_state && (entry.depth() == 0 || self.opens(base, &named(path))))
                });
                let mut links = BTreeMap::new();
                for entry in walk {
                    let entry = entry.map_err(|why| format!("cannot list the files: {why}"))?;
                    let path = named(entry.path());
                    if entry.file_type().is_symlink()
                        && self.opens(base, &path)
                        && let Some(target) = linked_folder(entry.path())
                        && followed.insert(entry.path().to_owned())
                    {
                        links.insert(path.clone(), target);
                    }
                    if !entry.file_type().is_dir() && self.covers(base, &path) {
                        files.push(path);
                    }
                }
                pending.extend(links.into_iter().map(|(name, target)| (target, name)));
            }
        }
        Ok(files)
    }

    /// Only by a glob that starts from `base`, or `**` would match `../other`.
    fn covers(&self, base: &Path, file: &Path) -> bool {
        let mut reaches = self.included.matches(file).into_iter().filter_map(|position| self.reaches.get(position));
        reaches.any(|reach| reach.base == base) && !self.excluded.is_match(file)
    }

    fn opens(&self, base: &Path, folder: &Path) -> bool {
        let reaches = |reach: &Reach| {
            reach.base == base
                && folder.components().count() < reach.most_components
                && (folder.starts_with(&reach.prefix) || reach.prefix.starts_with(folder))
        };
        self.reaches.iter().any(reaches) && !self.skipped.is_match(folder)
    }
}

/// The folder that a link leads to, unless that holds the link itself.
fn linked_folder(link: &Path) -> Option<PathBuf> {
    link.canonicalize().ok().filter(|target| target.is_dir() && !link.starts_with(target))
}

impl Reach {
    fn of(glob: &str) -> Self {
        Self {
            base: glob.split('/').take_while(|part| *part == "..").collect(),
            prefix: glob.split('/').take_while(|part| !part.contains(['*', '?', '[', '{', '\\'])).collect(),
            most_components: if glob.contains("**") { usize::MAX } else { glob.split('/').count() },
        }
    }
}

impl Snapshot {
    fn of(files: &[PathBuf], folder: &Path) -> Result<Self, String> {
        let read = |file: &PathBuf| {
            let name = name_of(file);
            match Entry::of(&folder.join(file)) {
                Ok(entry) => Ok((name, entry)),
                Err(why) => Err(format!("cannot read `{}`: {why}", clipped(&name, PATH_CHARS))),
            }
        };
        let entries: Vec<_> = files.par_iter().map(read).collect();
        entries.into_iter().collect::<Result<_, _>>().map(Self)
    }

    pub(crate) fn len(&self) -> usize {
        self.0.len()
    }

    /// Holds the files to this baseline as they are now, and as they were before commands ran, if any did.
    pub(crate) fn judge(&self, earlier: Option<&Self>, now: &Self) -> Finding {
        let mut changes = earlier.map(|earlier| self.changes(earlier, "")).unwrap_or_default();
        for (name, change) in self.changes(now, if earlier.is_some() { " while the commands ran" } else { "" }) {
            changes.entry(name).or_insert(change);
        }
        let lines = changes.iter().map(|(name, change)| format!("{change}: {}", clipped(name, PATH_CHARS)));
        let finding = if changes.is_empty() { Finding::passed() } else { Finding::failed(first_of(lines)) };
        let mut digest = Digester::default();
        match serde_json::to_writer(&mut digest, now) {
            Ok(()) => finding.on("test_receipt", digest.sha256(), "files"),
            Err(why) => Finding::unknown(why.to_string()),
        }
    }

    fn changes<'a>(&'a self, later: &'a Self, when: &str) -> BTreeMap<&'a String, String> {
        let altered = self.0.iter().filter_map(|(name, before)| match later.0.get(name) {
            None => Some((name, "deleted")),
            Some(after) if after.1 != before.1 => Some((name, "changed")),
            Some(after) => (after.0 != before.0).then_some((name, "mode changed")),
        });
        let added = later.0.keys().filter(|name| !self.0.contains_key(*name)).map(|name| (name, "added"));
        altered.chain(added).map(|(name, change)| (name, format!("{change}{when}"))).collect()
    }
}

impl Entry {
    fn of(path: &Path) -> io::Result<Self> {
        let metadata = fs::symlink_metadata(path)?;
        // To open a pipe or a device could block for ever.
        let is_readable = metadata.is_file() || path.is_file();
        let mut content = if is_readable { Digester::of(File::open(path)?)?.sha256() } else { String::new() };
        if metadata.is_symlink() {
            content += &format!(":{}", Digester::of(fs::read_link(path)?.as_os_str().as_encoded_bytes())?.sha256());
        }
        Ok(Self(mode(&metadata), content))
    }
}

#[cfg(unix)]
fn mode(metadata: &Metadata) -> u32 {
    std::os::unix::fs::MetadataExt::mode(metadata)
}

#[cfg(not(unix))]
fn mode(metadata: &Metadata) -> u32 {
    metadata.permissions().readonly().into()
}

/// A name that is not UTF-8 is escaped, and ends in a `/` as no other file's name can.
fn name_of(path: &Path) -> String {
    path.to_str().map_or_else(|| format!("{}/", path.as_os_str().as_encoded_bytes().escape_ascii()), Into::into)
}
