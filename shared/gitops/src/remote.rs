//! Getting objects from a repository and moving its branch, over HTTP or at a path.

use std::cell::{Cell, RefCell};
use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use git2::{AutotagOption, Direction, ErrorCode, FetchOptions, Oid, PushOptions, RemoteCallbacks, Repository};
use tenantry_domain::model::git::{GitLocation, GitUrl, Transport};
use tenantry_domain::model::ids::CommitId;

use crate::Fault;
use crate::credentials::{Access, Author};
use crate::http::Session;
use crate::kept::{Kept, Scratch};

pub struct Remote {
    pub url: GitUrl,
    /// Over HTTP, a bare repository in a temporary folder. At a path, the repository itself.
    pub repository: Repository,
    pub author: Author,
    http: Option<(Arc<Session>, Scratch)>,
}

/// What a repository offers.
pub struct Refs {
    /// Full names, each with its commit.
    pub tips: BTreeMap<String, Oid>,
    /// The full name of the branch that `HEAD` names.
    pub default: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Depth {
    Commits(u16),
    History,
}

pub fn is_lost_race(reason: &str) -> bool {
    ["cannot lock ref", "incorrect old value", "but expected"].iter().any(|words| reason.contains(words))
}

impl Remote {
    /// Over HTTP, it goes on in the folder of an `earlier` fetch if there is one.
    pub fn open(url: GitUrl, access: Access, scratch: &Path, earlier: Option<Scratch>) -> Result<Self, Fault> {
        let Access { credential, authority, author, .. } = access;
        match url.transport() {
            Transport::Path(path) => match Repository::open(path) {
                Ok(repository) => Ok(Self { url, repository, author, http: None }),
                Err(error) if error.code() == ErrorCode::NotFound => Err(Fault::NoRepository),
                Err(error) => Err(error.into()),
            },
            Transport::Http(address) => {
                let folder = earlier.map_or_else(|| Scratch::new_in(scratch), Ok);
                let folder = folder.map_err(|error| Fault::Unreachable(error.into()))?;
                let repository = Repository::init_bare(folder.path())?;
                // Without this, an `insteadOf` in the user's own Git settings could pick another transport.
                let mut config = git2::Config::open(&folder.path().join("config"))?;
                // libgit2 also takes this for the size from which it looks for no delta. In a packed chart it finds none.
                config.set_i64("pack.deltaCacheSize", 512 << 10)?;
                repository.set_config(&config)?;
                Ok(Self { url, repository, author, http: Some((Session::new(address, credential, authority), folder)) })
            }
        }
    }

    pub fn keep_in(&mut self, kept: &Kept, location: &GitLocation) {
        if let Some((_, folder)) = &mut self.http {
            folder.keep_in(kept, location);
        }
    }

    pub fn refs(&self) -> Result<Refs, Fault> {
        let Some((session, _)) = &self.http else {
            let references = self.repository.references()?.collect::<Result<Vec<_>, _>>()?;
            let tip = |reference: &git2::Reference<'_>| {
                Some((reference.name().ok()?.to_owned(), reference.peel_to_commit().ok()?.id()))
            };
            let head = self.repository.find_reference("HEAD")?;
            let default = head.symbolic_target_bytes().map(|name| String::from_utf8_lossy(name).into_owned());
            return Ok(Refs { tips: references.iter().filter_map(tip).collect(), default });
        };
        session.run(|| {
            let mut remote = self.repository.remote_anonymous(self.url.as_str())?;
            remote.connect(Direction::Fetch)?;
            // An annotated tag is listed a second time, with `^{}` and its commit, which then wins.
            let tips = remote
                .list()?
                .iter()
                .map(|head| (head.name().trim_end_matches("^{}").to_owned(), head.oid()))
                .collect();
            let default = remote.default_branch().ok().map(|name| String::from_utf8_lossy(&name).into_owned());
            Ok(Refs { tips, default })
        })
    }

    /// Makes the objects of `refspecs` readable. A repository at a path has them all.
    pub fn fetch(&self, refspecs: &[&str], depth: Depth) -> Result<(), Fault> {
        let Some((session, _)) = &self.http else { return Ok(()) };
        let mut options = FetchOptions::new();
        options.download_tags(AutotagOption::None).update_fetchhead(false);
        if let Depth::Commits(count) = depth {
            options.depth(count.into());
        }
        session.run(|| self.repository.remote_anonymous(self.url.as_str())?.fetch(refspecs, Some(&mut options), None))
    }

    /// Fetches one ref, and returns the commit that it points at by then.
    pub fn fetch_tip(&self, name: &str) -> Result<Oid, Fault> {
        self.fetch(&[&format!("+{name}:{name}")], Depth::Commits(1))?;
        Ok(self.repository.find_reference(name)?.peel_to_commit()?.id())
    }

    /// [`Self::fetch_tip`], unless an earlier fetch has left the ref at the commit that is `offered`.
    pub fn catch_up(&self, name: &str, offered: Oid) -> Result<Oid, Fault> {
        if self.repository.refname_to_id(name) == Ok(offered) { Ok(offered) } else { self.fetch_tip(name) }
    }

    fn has_commit(&self, id: &CommitId) -> bool {
        Oid::from_str(id.as_str()).is_ok_and(|id| self.repository.find_commit(id).is_ok())
    }

    /// Makes those readable that the repository has.
    pub fn fetch_commits(&self, ids: &[CommitId]) -> Result<(), Fault> {
        let has_all = || ids.iter().all(|id| self.has_commit(id));
        let refspecs: Vec<&str> = ids.iter().map(CommitId::as_str).collect();
        if has_all() {
            return Ok(());
        }
        // Many hosts hand out a commit by its id. The others need the history that leads to it.
        match self.fetch(&refspecs, Depth::Commits(1)) {
            Err(fault @ (Fault::Busy { .. } | Fault::NewToken(_))) => Err(fault),
            Ok(()) if has_all() => Ok(()),
            _ => self.fetch_all(),
        }
    }

    pub fn fetch_all(&self) -> Result<(), Fault> {
        self.fetch(&["+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"], Depth::History)
    }

    pub fn fetch_commit(&self, id: &CommitId) -> Result<Oid, Fault> {
        self.fetch_commits(std::slice::from_ref(id))?;
        match self.has_commit(id) {
            true => Ok(Oid::from_str(id.as_str())?),
            false => Err(Fault::NoCommit(id.clone())),
        }
    }

    /// Has the host's rules judge a push of the branch `name` to the commit that it is at.
    pub fn try_push(&self, name: &str, tip: Option<Oid>) -> Result<(), Fault> {
        match (&self.http, tip) {
            (None, _) => self.require_bare(),
            (Some((session, _)), Some(tip)) => {
                // A push that lost a race passes the rules first, and then fails without a webhook or an entry in a feed.
                if let Some(parent) = self.parent_of(tip)? {
                    session.misstate_tip(parent);
                    match self.push_over_http(session, name, Some(tip), &tip.to_string()) {
                        Err(Fault::Rejected { reason, .. }) if is_lost_race(&reason) => return Ok(()),
                        // The host may only word that otherwise, which an honest push tells.
                        Err(Fault::Rejected { .. }) => {}
                        result => return result,
                    }
                }
                self.push_over_http(session, name, Some(tip), &tip.to_string())
            }
            (Some((session, _)), None) => {
                session.run(|| self.repository.remote_anonymous(self.url.as_str())?.connect(Direction::Push))
            }
        }
    }

    /// From the commit's own text, since a shallow fetch hides its parents.
    fn parent_of(&self, commit: Oid) -> Result<Option<Oid>, Fault> {
        let field = self.repository.find_commit(commit)?.header_field_bytes("parent").ok();
        Ok(field.and_then(|id| Oid::from_str(str::from_utf8(&id).ok()?).ok()))
    }

    fn require_bare(&self) -> Result<(), Fault> {
        match self.repository.is_bare() {
            true => Ok(()),
            false => Err(Fault::Content("a tenants repository at a path must be bare (git clone --bare)".into())),
        }
    }

    /// Moves a pull request's branch to `commit`, whatever that descends from, if it is still at `old`.
    pub fn replace(&self, name: &str, old: Option<Oid>, commit: Oid) -> Result<(), Fault> {
        match &self.http {
            Some((session, _)) => self.push_over_http(session, name, old, &format!("+{commit}")),
            None => self.push_in_place(name, old, commit),
        }
    }

    /// Moves the branch `name` from `parent` to `commit`, and never by force.
    pub fn push(&self, name: &str, parent: Option<Oid>, commit: Oid) -> Result<(), Fault> {
        match &self.http {
            Some((session, _)) => self.push_over_http(session, name, parent, &commit.to_string()),
            None => self.push_in_place(name, parent, commit),
        }
    }

    fn push_over_http(
        &self,
        session: &Arc<Session>,
        name: &str,
        parent: Option<Oid>,
        source: &str,
    ) -> Result<(), Fault> {
        // A lost race or a declining hook is reported only through these callbacks.
        let (refusal, said) = (RefCell::new(None), RefCell::new(Vec::new()));
        let mut callbacks = RemoteCallbacks::new();
        // After a rewind the push would still be a fast-forward, and would put back what someone has just taken out.
        let has_moved = Cell::new(false);
        callbacks.push_negotiation(|updates| {
            has_moved.set(updates.iter().any(|update| update.src() != parent.unwrap_or(Oid::ZERO_SHA1)));
            if has_moved.get() { Err(git2::Error::from_str("the branch moved")) } else { Ok(()) }
        });
        callbacks.push_update_reference(|_, status| {
            refusal.replace(status.map(str::to_owned));
            Ok(())
        });
        callbacks.sideband_progress(|text| {
            said.borrow_mut().extend(text);
            true
        });
        let pushed = session.run(|| {
            let mut remote = self.repository.remote_anonymous(self.url.as_str())?;
            remote.push(
                &[format!("{source}:{name}")],
                Some(PushOptions::new().packbuilder_parallelism(0).remote_callbacks(callbacks)),
            )
        });
        if has_moved.get() {
            return Err(Fault::Moved);
        }
        pushed?;
        let Some(refusal) = refusal.into_inner() else { return Ok(()) };
        let reason = session.repeat(&format!("{refusal} {}", String::from_utf8_lossy(&said.into_inner())));
        Err(Fault::Rejected { branch: name.trim_start_matches("refs/heads/").to_owned(), reason })
    }

    /// libgit2's own push to a path overwrites the ref, which would lose a rival's commit.
    fn push_in_place(&self, name: &str, parent: Option<Oid>, commit: Oid) -> Result<(), Fault> {
        let repository = &self.repository;
        self.require_bare()?;
        let mut walk = repository.revwalk()?;
        walk.push(commit)?;
        parent.map(|parent| walk.hide(parent)).transpose()?;
        let mut pack = repository.packbuilder()?;
        pack.insert_walk(&mut walk)?;
        pack.write(&repository.path().join("objects/pack"), 0)?;
        repository.reference_matching(name, commit, true, parent.unwrap_or(Oid::ZERO_SHA1), "tenantry")?;
        Ok(())
    }
}
