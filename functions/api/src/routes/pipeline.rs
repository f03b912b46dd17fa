use axum::extract::State;
use axum::{Extension, Json};
use futures::future::try_join_all;
use tenantry_domain::deployment::{self, Deployment};
use tenantry_domain::group::Group;
use tenantry_ops::deployments::{Release, release_of};
use tenantry_ops::{Caller, Ops};
use tenantry_store::Listing;

use crate::extract::{Paging, Params};
use crate::model::{List, ReleaseView, StageRollout, StageView};
use crate::{Api, Problem};

/// List the groups with what each has released, and what waits
#[utoipa::path(get, path = "/v1/pipeline", params(Paging), responses((status = OK, body = List<StageView>)))]
pub async fn list_stages(
    State(api): State<Api>,
    Params(paging): Params<Paging>,
    Extension(caller): Extension<Caller>,
) -> Result<Json<List<StageView>>, Problem> {
    let Listing { page, unreadable } = api.ops.store.groups(&paging.page(10)?).await?;
    let readable = page.items.iter().filter(|group| caller.may_read(&group.id));
    let items = try_join_all(Vec::from_iter(readable.map(|group| Box::pin(stage(&api.ops, group))))).await?;
    Ok(Json(List { items, next: page.next, unreadable }))
}

async fn stage(ops: &Ops, Group { id, content, .. }: &Group) -> Result<StageView, Problem> {
    let (ledger, deployments) = (ops.store.ledger(id).await?, ops.store.deployments(id).await?);
    let (delivery, release) = (&content.delivery, release_of(ops, id).await?);
    let source = match &delivery.promote_from {
        Some(source) => release_of(ops, source).await?.map(|release| release.content),
        None => None,
    };
    let own = release.as_ref().map_or(content, |release| &release.content);
    let offered = source.iter().flat_map(|source| source.running_images());
    let promotable = offered.filter(|(image, theirs)| own.entry_of(image).is_some_and(|ours| ours.tag != theirs.tag));
    let template = source.as_ref().map(|source| &source.template.source);
    let template = template.filter(|it| it.url == own.template.source.url && it.commit != own.template.source.commit);
    let dropped = match deployments.all().last() {
        Some(Deployment { number, state: deployment::State::Dropped(reason), .. }) => {
            Some(format!("deployment {number} was dropped: {reason}"))
        }
        _ => None,
    };
    let follows = delivery.auto_promote || !delivery.follow.is_empty();
    Ok(StageView {
        app_group: id.clone(),
        promote_from: delivery.promote_from.clone(),
        auto_promote: delivery.auto_promote,
        protected: delivery.protected,
        freeze: ledger.freeze().map(|freeze| freeze.hold.clone()),
        rollout: ops.store.newest_rollout(&ledger).await?.as_deref().map(StageRollout::from),
        rotation: ops.store.newest_rotation(&ledger).await?.as_deref().map(StageRollout::from),
        waiting: deployments
            .all()
            .iter()
            .filter(|it| it.state == deployment::State::Waiting)
            .cloned()
            .map(Into::into)
            .collect(),
        promotable: promotable.map(|(image, theirs)| (image, theirs.tag.clone())).collect(),
        promotable_commit: template.map(|template| template.commit.clone()),
        holdup: deployments.holdup.clone().filter(|_| follows).or(dropped).or(ledger.planes().awaiting_propagation()),
        released: release.as_ref().map(|Release { version, content, .. }| ReleaseView {
            version: version.version,
            commit: content.template.source.commit.clone(),
            tags: content.running_images().map(|(image, info)| (image, info.tag.clone())).collect(),
        }),
    })
}
