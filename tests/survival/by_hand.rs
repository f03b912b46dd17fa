//! What people push to the tenants repository.

use super::files::{Edit, commit, commit_file, folder_of};
use super::installation::{Installation, plane_of};

const BROKEN_LIST: &str = "spec: [\n";

fn list_of(tenant: &str) -> String {
    format!("{}/{tenant}/applicationset.yaml", plane_of(tenant))
}

impl Installation {
    fn list(&self, id: &str) -> Option<String> {
        self.seen.fleet.contains_key(id).then(|| self.tenants.read(&list_of(id)))
    }

    pub fn break_list(&mut self, id: &str) {
        if let Some(list) = self.list(id).filter(|list| list != BROKEN_LIST) {
            self.model.broken_lists.insert(id.to_owned(), list);
            self.note(format!("the list of {id} is broken"));
            self.follow_own(commit_file(&self.tenants, &list_of(id), BROKEN_LIST));
        }
    }

    /// Those that no offboarding has removed since.
    pub fn mend_lists(&mut self) {
        for (id, list) in std::mem::take(&mut self.model.broken_lists) {
            if self.list(&id).is_some_and(|list| list == BROKEN_LIST) {
                self.follow_own(commit_file(&self.tenants, &list_of(&id), &list));
            }
        }
    }

    pub fn push_by_hand(&mut self, id: &str) {
        let kind = self.rng.choice([Edit::Comment, Edit::Claim, Edit::Probe]).unwrap();
        let edit = kind(self.rng.u32(..));
        if self.edit_any_part(id, edit).is_none() {
            self.follow_own(commit_file(&self.tenants, "README.md", &format!("{edit:?}\n")));
        }
    }

    /// Returns the part, if the tenant has any.
    pub fn edit_any_part(&mut self, id: &str, edit: Edit) -> Option<String> {
        let (name, part) = self.rng.choice(self.seen.fleet.get_mut(id)?)?;
        part.edit(edit);
        let (name, part) = (name.clone(), part.clone());
        self.note(format!("by hand, in {name} of {id}: {edit:?}"));
        self.follow_own(commit(&self.tenants, [(format!("{}/{id}/{}", plane_of(id), folder_of(&name)), part)]));
        Some(name)
    }

    fn follow_own(&mut self, commit: String) {
        self.model.rival_commits.push(commit.clone());
        self.seen.commit = commit;
    }
}
