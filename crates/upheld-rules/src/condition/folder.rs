//! Whether a path lies in a folder, from their text alone. The run may come from another machine and system.

use upheld_model::text::safe;

#[derive(Clone, Debug, PartialEq)]
enum Root {
    /// The working folder, and how many levels above it.
    Here(usize),
    Slash,
    /// `~` or `~name`.
    Home(String),
    /// `c:`, or `server/share`.
    Drive(String),
}

struct Place {
    root: Root,
    parts: Vec<String>,
}

fn has_drive_letter(path: &str) -> bool {
    matches!(path.as_bytes(), [letter, b':', ..] if letter.is_ascii_alphabetic())
}

fn is_windows(path: &str) -> bool {
    path.starts_with(r"\\") || (has_drive_letter(path) && matches!(path.as_bytes().get(2), Some(b'/' | b'\\')))
}

/// The error says why it cannot be told.
pub(super) fn is_under(path: &str, folder: &str, working: Option<&str>) -> Result<bool, String> {
    if path.is_empty() {
        return Err("the path is empty".into());
    }
    let compare = |system: System| system.place(path, working)?.is_under(&system.place(folder, working)?);
    if [path, folder].into_iter().chain(working).any(is_windows) {
        return compare(System::Windows);
    }
    let answer = compare(System::Unix)?;
    if [path, folder].iter().any(|text| text.contains('\\')) && compare(System::Backslashes)? != answer {
        return Err(format!("whether `{}` is inside depends on whether `\\` separates folders", safe(path)));
    }
    Ok(answer)
}

#[derive(Clone, Copy, PartialEq)]
enum System {
    Unix,
    /// Nothing shows which system it is, and `\` is taken to separate.
    Backslashes,
    Windows,
}

impl System {
    fn place(self, written: &str, working: Option<&str>) -> Result<Place, String> {
        let path = match self {
            Self::Unix => written.to_owned(),
            Self::Backslashes => written.replace('\\', "/"),
            Self::Windows => {
                let path = written.replace('\\', "/").to_lowercase();
                match path.strip_prefix("//?/").or_else(|| path.strip_prefix("//./")) {
                    Some(rest) => {
                        rest.strip_prefix("unc/").map_or_else(|| rest.to_owned(), |share| format!("//{share}"))
                    }
                    None => path,
                }
            }
        };
        let mut parts = path.split('/').filter(|part| !part.is_empty());
        let from = |root| Place { root, parts: Vec::new() };
        let mut place = if self == Self::Windows && path.starts_with("//") {
            from(Root::Drive(parts.by_ref().take(2).collect::<Vec<_>>().join("/")))
        } else if self == Self::Windows && has_drive_letter(&path) {
            if path.as_bytes().get(2) != Some(&b'/') {
                return Err(format!("`{}` starts from a drive's current folder, which is not known", safe(written)));
            }
            from(Root::Drive(parts.next().unwrap_or_default().into()))
        } else if path.starts_with('/') {
            from(Root::Slash)
        } else if path.starts_with('~') {
            from(Root::Home(parts.next().unwrap_or_default().into()))
        } else {
            working.map_or_else(|| Ok(from(Root::Here(0))), |working| self.place(working, None))?
        };
        for part in parts {
            match (part, &mut place.root) {
                (".", _) => {}
                ("..", _) if !place.parts.is_empty() => drop(place.parts.pop()),
                ("..", Root::Here(above)) => *above += 1,
                ("..", Root::Home(_)) => return Err(HOME_UNKNOWN.into()),
                ("..", _) => {}
                _ => place.parts.push(part.into()),
            }
        }
        Ok(place)
    }
}

const HOME_UNKNOWN: &str = "the home folder that `~` stands for is not known";
const WORKING_UNKNOWN: &str = "the run's working folder is not known";

impl Place {
    fn is_under(&self, folder: &Self) -> Result<bool, String> {
        match (&self.root, &folder.root) {
            (ours, theirs) if ours == theirs => Ok(self.parts.starts_with(&folder.parts)),
            (Root::Drive(_), Root::Drive(_)) => Ok(false),
            (Root::Here(ours), Root::Here(theirs)) if ours < theirs && folder.parts.is_empty() => Ok(true),
            (Root::Here(ours), Root::Here(theirs)) if ours > theirs => {
                // The path may come back down through the very folders that it left.
                let mut returns = (0..=ours - theirs).filter_map(|skipped| self.parts.get(skipped..));
                if returns.any(|rest| rest.starts_with(&folder.parts)) {
                    Err(WORKING_UNKNOWN.into())
                } else {
                    Ok(false)
                }
            }
            (Root::Home(_), _) | (_, Root::Home(_)) => Err(HOME_UNKNOWN.into()),
            (Root::Here(_), _) | (_, Root::Here(_)) => Err(WORKING_UNKNOWN.into()),
            _ => Err("only one of the path and the folder names a drive".into()),
        }
    }
}
