//! One tenant's plan as a patch.

use tenantry_domain::manifest::unified_diff;
use tenantry_domain::model::failure::Failure;
use tenantry_domain::model::ids::TenantId;
use tenantry_gitops::{Branch, Git};

use crate::{Planner, library};

impl Planner {
    /// `folder` is the tenant's. This reads more templates than the plan needs, to tell what people wrote by hand.
    pub async fn diff(
        &mut self,
        git: &Git,
        branch: &mut Branch,
        id: &TenantId,
        folder: &str,
    ) -> Result<String, Failure> {
        let plan = self.plan(id, branch)?;
        let templates = self.job(id)?.templates_to_show(&plan.edit, &self.library);
        library::add_templates(&mut self.library, git, templates).await;
        let rendered = self.job(id)?.rendered(&plan.edit, &self.library);
        Ok(unified_diff(folder, &plan.files, &plan.file_edits, &rendered))
    }
}
