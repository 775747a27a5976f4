//! A model on the hub: which commit a load reads, and when the cache answers in place of the network.

use std::fmt;
use std::io;
use std::path::PathBuf;
use std::sync::OnceLock;

use forespeak_nn::Error;
use reqwest::Url;

use crate::cache::{self, Cache, Entry};
use crate::client::{self, Lookup, retry_transient};
use crate::settings::Settings;

const DEFAULT_REVISION: &str = "main";

/// One revision of a model on the Hugging Face Hub. All of its files come from one commit.
pub struct Repository {
    name: String,
    revision: String,
    settings: Settings,
    cache: Cache,
    /// The commit of `revision`, from the first response or else from the cache.
    commit: OnceLock<String>,
    /// Why the hub is not asked any more. Setting it spares each later file its own timeout.
    offline_cause: OnceLock<String>,
}

impl fmt::Display for Repository {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        match self.revision.as_str() {
            DEFAULT_REVISION => formatter.write_str(&self.name),
            revision => write!(formatter, "{} at revision {revision}", self.name),
        }
    }
}

impl Repository {
    pub(crate) fn new(name: &str, revision: Option<String>) -> Result<Self, Error> {
        let (settings, revision) =
            (Settings::from_environment()?, revision.unwrap_or(DEFAULT_REVISION.into()));
        // The revision becomes a path in the cache.
        if revision.contains(['\\', ':']) || revision.split('/').any(|part| ["", ".", ".."].contains(&part)) {
            return Err(Error::Checkpoint(format!("{revision:?} is not a commit, tag or branch of {name}")));
        }
        let create_cell = |value: Option<String>| value.map_or_else(OnceLock::new, OnceLock::from);
        Ok(Self {
            name: name.into(),
            cache: Cache::new(&settings.cache_directory, name),
            commit: create_cell(cache::is_commit_hash(&revision).then(|| revision.clone())),
            offline_cause: create_cell(settings.is_offline.then(|| "HF_HUB_OFFLINE is set".into())),
            revision,
            settings,
        })
    }

    /// The path of the first of `files` that the repository has. A cached one is preferred to a download.
    pub(crate) fn fetch_first(&self, files: &[&str]) -> Result<Option<PathBuf>, Error> {
        let mut files = files.to_vec();
        files.sort_by_key(|file| !matches!(self.get_cache_entry(file), Entry::Present(_)));
        for file in files {
            let fetched = self.fetch_file(file);
            if let Some(path) =
                fetched.map_err(|cause| Error::Download(format!("{file} of {self}: {cause}")))?
            {
                return Ok(Some(path));
            }
        }
        Ok(None)
    }

    /// Whether only the cache can answer.
    pub(crate) fn is_offline(&self) -> bool {
        self.offline_cause.get().is_some()
    }

    fn get_cache_entry(&self, file: &str) -> Entry {
        let commit = self.commit.get().cloned().or_else(|| self.cache.read_ref(&self.revision));
        commit.map_or(Entry::Unknown, |commit| self.cache.get_entry(&commit, file))
    }

    fn fetch_file(&self, file: &str) -> Result<Option<PathBuf>, String> {
        let entry = self.get_cache_entry(file);
        match (&entry, self.commit.get()) {
            (Entry::Present(path), Some(_)) if cache::is_verified(path) => return Ok(Some(path.clone())),
            (Entry::Absent, Some(_)) => return Ok(None),
            _ => {}
        }
        let request = || client::fetch_metadata(&self.settings, &self.get_url(file));
        let lookup = match self.offline_cause.get() {
            Some(cause) => Err(cause.clone()),
            None => if entry == Entry::Unknown { retry_transient(request) } else { request() }
                .map_err(|error| self.offline_cause.get_or_init(|| error.cause).clone()),
        };
        let describe = |error: io::Error| error.to_string();
        match (lookup, entry) {
            (Ok(Lookup::Found(metadata)), _) => {
                let commit = self.commit.get_or_init(|| metadata.commit.clone());
                let (url, label) = (self.get_url(file), format!("{}/{file}", self.name));
                let path =
                    self.cache.store_file([commit, file, &metadata.etag], metadata.size, |destination| {
                        retry_transient(|| {
                            client::download_file(&self.settings, &url, &metadata, destination, &label)
                        })
                        .map_err(|error| io::Error::other(error.cause))
                    });
                let path = path.map_err(describe)?;
                if *commit != self.revision {
                    self.cache.write_ref(&self.revision, commit).map_err(describe)?;
                }
                Ok(Some(path))
            }
            (Ok(Lookup::Missing { commit }), _) => {
                // A read-only cache only costs the same request again.
                if let Some(commit) =
                    commit.as_ref().or(self.commit.get().filter(|_| self.is_commit_cached()))
                {
                    self.cache.record_absence(commit, file).ok();
                }
                Ok(None)
            }
            (Err(_), Entry::Present(path)) => Ok(Some(path)),
            (Err(_), Entry::Absent) => Ok(None),
            (Err(cause), Entry::Unknown) => Err(format!("it is not in the cache, and {cause}")),
        }
    }

    /// A mirror answers a bare 404 for an unknown model too, which must not be recorded as a missing file.
    fn is_commit_cached(&self) -> bool {
        self.commit.get().is_some_and(|commit| self.cache.has_snapshot(commit))
    }

    fn get_url(&self, file: &str) -> Url {
        let mut url = self.settings.endpoint.clone();
        let revision = self.commit.get().unwrap_or(&self.revision);
        url.path_segments_mut()
            .expect("an HTTP URL has a path")
            .pop_if_empty()
            .extend(self.name.split('/'))
            .extend(["resolve", revision, file]);
        url
    }
}
