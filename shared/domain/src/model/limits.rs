//! The size limits that modules share, with their reasons. `docs/reference/limits.md` lists them for users.

pub const APPS_IN_GROUP: usize = 200;
/// Of each list in a `tenantry.yaml`. They are stored with each version, and in each tenant's state.
pub const NAMES_DECLARED: usize = 20;
pub const DECLARATION_BYTES: usize = 64 << 10;
/// DynamoDB's cap on an item is 400 KB, and a version has its warnings too.
pub const GROUP_BYTES: usize = 320 << 10;
/// Secrets Manager's cap on one value.
pub const DOCKER_INFOS_BYTES: usize = 65_536;
/// GitHub's advice for entries in one directory.
pub const TENANTS_ON_PLANE: u32 = 3_000;
/// GitHub's advice for one repository.
pub const GITHUB_PUSHES_A_MINUTE: usize = 6;
pub const REQUEST_BODY_BYTES: usize = 1 << 20;
pub const TEMPLATE_FILE_BYTES: usize = 4 << 20;
pub const FILES_IN_APP: usize = 2_000;
/// A folder is held in memory while it renders.
pub const APP_FOLDER_BYTES: usize = 32 << 20;
/// A Lambda's reply holds 6 MB, and escaping can make a byte seven.
pub const DIFF_BYTES: usize = 800_000;
pub const YAML_DEPTH: usize = 64;
/// Three levels of `vars` and a hundred records must fit DynamoDB's item and transaction sizes.
pub const VARS_BYTES: usize = 16 << 10;
/// DynamoDB nests 32 levels, and the record takes some.
pub const VARS_DEPTH: usize = 16;
pub const LABELS: usize = 32;
pub const DISPLAY_TEXT_CHARS: usize = 200;
/// Helm's cap on a release name, which Argo CD takes from the Application's name.
pub const APPLICATION_NAME_CHARS: usize = 53;
/// All roles are one item.
pub const ROLES: usize = 40;
pub const NAMES_IN_ROLE: usize = 32;
pub const LEFTOVER_RULES: usize = 20;
/// These are part of a tenant's state, which is written at each step.
pub const NOTES_KEPT: usize = 10;
pub const DELETIONS_KEPT: usize = 50;
pub const STEPS_KEPT: usize = 12;
/// Beside these, each folder keeps its last change and its last upgrade.
pub const PUSHES_KEPT: usize = 8;
/// Of a group's released versions, its rollbacks and its upgrades. They are part of the group's state.
pub const VERSIONS_REMEMBERED: usize = 300;
/// The copies that one rollback saves. They are one transaction.
pub const COPIES_IN_ROLLBACK: usize = 20;
/// The hand edits that were listed for a change. Past this it forgets whose they were, and then which files.
pub const LISTING_BYTES: usize = 32 << 10;
pub const WAVES: usize = 20;
pub const TIERS: usize = 20;
/// The sweeper, which opens windows, runs every 5 minutes, and one sweep may fail.
pub const SHORTEST_WINDOW_MINUTES: u16 = 15;
pub const PLANES_IN_WAVE: usize = 100;
pub const SOAK_SECONDS: u32 = 30 * 24 * 3_600;
/// Adoption and drift read each tenant's whole folder, within API Gateway's 30 seconds.
pub const FOLDERS_IN_REQUEST: usize = 200;
/// Of all the tenants in a page of a plan, of drift or of adoption. Its time and its bytes grow with these.
pub const APPS_IN_PAGE: usize = 3_000;
/// Of all the tenants in one push, which is held in memory.
pub const APPS_IN_PUSH: usize = 15_000;
/// A Lambda's reply holds 6 MB, with its JSON escaped once more.
pub const PLAN_SUMMARY_BYTES: usize = 2 << 20;
pub const METRICS_IN_WAVE: usize = 10;
pub const QUERY_BYTES: usize = 1_000;
pub const APPROVERS: u8 = 10;
/// A group's deployments are one item. The oldest that have ended make room.
pub const DEPLOYMENTS_BYTES: usize = 250 << 10;
pub const DEPLOYMENTS_REMEMBERED: usize = 100;
