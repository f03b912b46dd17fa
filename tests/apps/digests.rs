use serde_json::{Value, json};

use crate::harness::{World, run};
use crate::images::{CHART, CHART_IMAGE, built, workload};

fn digest(number: u8) -> String {
    format!("sha256:{number:064}")
}

impl World {
    /// The digests count up from `first`, so another `first` overwrites every tag.
    pub fn set_digests(&self, images: &[&str], first: u8) {
        let tags =
            ["1.0.0", "1.10", "2.0.0"].iter().zip(first..).map(|(tag, number)| format!("{tag}@{}", digest(number)));
        let registry =
            Value::from_iter(images.iter().map(|name| (format!("saas/dev/{name}"), Value::from_iter(tags.clone()))));
        std::fs::write(self.dir.join("registry.json"), registry.to_string()).unwrap();
    }

    fn pin_digests(&self, is_on: bool) -> crate::harness::Reply {
        let mut group = self.get("app-groups/g");
        group["pin_digests"] = json!(is_on);
        self.put("app-groups/g", &group)
    }
}

#[test]
fn a_tag_that_is_overwritten_changes_nobody() {
    let (world, at) = (World::product(&["a"]), |tag: &str, number| format!("{tag}@{}", digest(number)));
    let plain = world.tenants.head();
    world.pin_digests(true).assert_refused(422, &["no digest for saas/dev/auth:1.0.0"]);
    world.set_digests(&super::IMAGES, 1);
    world.pin_digests(true).ok();
    world.run_all(&["propagate g --wait"]);
    assert_eq!(world.product_tags("a"), [(); 3].map(|()| at("1.0.0", 1)));

    world.set_digests(&super::IMAGES, 11);
    assert_eq!(world.save(&["auth", "api"])["version"], 2);
    world.run_all(&["group enable g billing", "group refresh g", "upgrade g --wait", "drift"]);
    world.onboard(&["b"]);
    assert_eq!(
        (world.product_tags("a"), world.product_tags("b")),
        ([(); 3].map(|()| at("1.0.0", 1)), world.product_tags("a"))
    );

    // To set the tag again is to ask for what it names now.
    world.run_all(&[
        "group set-tag g api-migrate 1.0.0",
        "propagate g --wait",
        "tenant except b api --tag 1.10 --wait",
    ]);
    assert_eq!(world.product_tags("b"), [at("1.10", 12), at("1.0.0", 11), at("1.10", 12)]);
    world.run_all(&["rollback g --wait"]);
    assert_eq!(world.product_tags("a")[1], at("1.0.0", 1));

    world.pin_digests(false).ok();
    world.run_all(&["group disable g billing", "propagate g --wait"]);
    assert_eq!(world.tenants.git(&["diff", &plain, "main", "--", "tenants/a"]), "");
}

#[test]
#[ignore = "needs helm and kustomize"]
fn helm_and_kustomize_deploy_the_digest_and_a_label_never_gets_it() {
    let world = World::product(&[]);
    let labelled = |image, version| workload("Deployment", &format!("app\n  labels:\n    version: {version}"), image);
    let images = "resources: [app.yaml]\nimages:\n  - name: it\n    newName: ${{ app.repository }}\n    newTag: ${{ app.tag }}\n";
    world.write_apps(&[
        ("billing/app.yaml", &labelled("it", "${{ app.tag }}")),
        ("billing/kustomization.yaml", images),
        ("search/Chart.yaml", CHART),
        ("search/values.yaml", "image:\n  repository: ${{ app.repository }}\n  tag: ${{ app.tag }}\n"),
        ("search/templates/app.yaml", &labelled(CHART_IMAGE, "{{ .Values.image.tag | quote }}")),
    ]);
    world.set_digests(&super::IMAGES, 1);
    world.pin_digests(true).ok();
    run(&world, "group enable g search").assert_failed(&["cannot be deployed by digest", "a label"]);
    world.write_apps(&[("search/templates/app.yaml", &labelled(CHART_IMAGE, "v1"))]);
    world.run_all(&["group refresh g", "group enable g billing search"]);
    world.onboard(&["a"]);

    for (tag, number) in [("2.0.0", 3), ("1.10", 2), ("1.0.0", 1)] {
        for (app, command) in [("billing", "kustomize build ."), ("search", "helm template .")] {
            world.run_all(&[&format!("group set-tag g {app} {tag}"), "propagate g --wait"]);
            let deployed = built(&world.tenants, &format!("tenants/a/apps/{app}"), command);
            assert_eq!(deployed, [format!("saas/dev/{app}:{tag}@{}", digest(number))]);
        }
        assert_eq!(world.yaml("tenants/a/apps/billing/app.yaml")["metadata"]["labels"]["version"], tag);
    }
}
