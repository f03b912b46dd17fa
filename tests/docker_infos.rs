//! The group's secret follows its record.

use serde_json::{Value, json};
use tenantry_docker_infos_sync::DockerInfosSync;

use crate::harness::{GitHost, RUNTIME, World, column, eventually};

const NAME: &str = "tenantry/app-groups/dev/docker-infos";

fn client(world: &World) -> aws_sdk_secretsmanager::Client {
    aws_sdk_secretsmanager::Client::new(&world.aws())
}

/// The secret's version id and list.
fn read(world: &World) -> Option<(String, Value)> {
    let secret = RUNTIME.block_on(client(world).get_secret_value().secret_id(NAME).send()).ok()?;
    let value: Value = serde_json::from_str(secret.secret_string()?).ok()?;
    Some((secret.version_id?, serde_json::from_str(value["DOCKER_INFOS"].as_str()?).unwrap()))
}

fn save_and_see(world: &World, tag: &str) -> (String, Value) {
    world.put("app-groups/dev", &world.group(&[&format!("auth:{tag}")])).ok();
    eventually("the secret", || read(world).filter(|(_, list)| column(list, "tag") == [tag]))
}

#[test]
fn the_secret_follows_saves_and_a_replay_does_not_take_it_back() {
    let world = World::on(GitHost::http);
    world.put("image-settings/auth", &json!({ "alias": "인증", "is_required": true })).ok();
    save_and_see(&world, "1.0.0");
    save_and_see(&world, "2.0.0");
    let secret = save_and_see(&world, "1.0.0");
    let entry = json!({
        "repository_name": "saas/dev/auth", "tag": "1.0.0", "is_use": true,
        "alias": "인증", "is_required": true, "template_dir": "auth-back",
    });
    assert_eq!(secret.1, json!([entry]));

    let sync = DockerInfosSync { store: world.store(), secrets: world.secrets() };
    let old_record = serde_json::from_str(include_str!("../events/docker-infos-sync.json")).unwrap();
    RUNTIME.block_on(sync.handle(old_record)).unwrap();
    assert_eq!(read(&world), Some(secret), "an unchanged list makes no version");
}

#[test]
fn writers_that_race_never_move_the_secret_backwards() {
    let world = World::on(GitHost::http);
    save_and_see(&world, "1.0.0");
    let (store, secrets) = (world.store(), world.secrets());
    let rival = move || {
        let (store, secrets) = (store.clone(), secrets.clone());
        RUNTIME.spawn(async move { secrets.sync_docker_infos(&store, &"dev".parse().unwrap()).await })
    };
    let apps = ["auth", "billing", "c2c-park", "search"];
    let (mut longest, mut rivals) = (1, Vec::new());
    for count in 2..=apps.len() {
        rivals.extend([rival(), rival()]);
        world.put("app-groups/dev", &world.group(&apps[..count])).ok();
        rivals.extend([rival(), rival()]);
        let length = read(&world).unwrap().1.as_array().unwrap().len();
        assert!(length >= longest);
        longest = length;
    }
    rivals.into_iter().for_each(|rival| RUNTIME.block_on(rival).unwrap().unwrap());
    assert_eq!(read(&world).unwrap().1.as_array().unwrap().len(), apps.len());
}

#[test]
fn the_sweeper_mends_an_edited_or_lost_secret() {
    let mut world = World::on(GitHost::http);
    let (_, list) = save_and_see(&world, "1.0.0");
    RUNTIME.block_on(client(&world).put_secret_value().secret_id(NAME).secret_string("edited").send()).unwrap();
    let sweeper = world.sweeper();
    RUNTIME.block_on(sweeper.sweep(jiff::Timestamp::now())).unwrap();
    assert_eq!(read(&world).unwrap().1, list);

    for kind in ["ROLLOUT", "PLANE", "TENANT"] {
        world.put_item(&serde_json::json!({ "PK": format!("{kind}#broken"), "SK": "METADATA#DEFAULT", "status": 1 }));
    }
    RUNTIME.block_on(client(&world).put_secret_value().secret_id(NAME).secret_string("edited").send()).unwrap();
    assert!(RUNTIME.block_on(sweeper.sweep(jiff::Timestamp::now())).is_err());
    assert_eq!(read(&world).unwrap().1, list, "a record that cannot be read stopped the sweep");

    world.dev.kill();
    world.dev.start_again();
    assert_eq!(read(&world).unwrap().1, list);
}

#[test]
fn the_secret_goes_with_its_group_and_comes_back_with_it() {
    let world = World::on(GitHost::http);
    save_and_see(&world, "1.0.0");
    world.delete("app-groups/dev").ok();
    eventually("the deletion", || read(&world).is_none().then_some(()));
    save_and_see(&world, "2.0.0");
    assert_eq!(world.get("app-groups/dev")["version"], 2, "version numbers are not used twice");
}

#[test]
fn a_secret_that_was_made_without_a_value_is_filled() {
    let world = World::on(GitHost::http);
    RUNTIME.block_on(client(&world).create_secret().name(NAME).send()).unwrap();
    assert_eq!(column(&save_and_see(&world, "1.0.0").1, "template_dir"), ["auth-back"]);
}

#[test]
fn a_secret_that_awaits_deletion_reads_as_absent() {
    let world = World::on(GitHost::http);
    let read = || RUNTIME.block_on(world.secrets().read("app-groups/dev/docker-infos")).unwrap();
    save_and_see(&world, "1.0.0");
    assert!(read().is_some());
    RUNTIME.block_on(client(&world).delete_secret().secret_id(NAME).send()).unwrap();
    assert!(read().is_none());
}
