use super::JOB;
use crate::harness::{MANIFEST, Ran, World, run, tenantry};

#[test]
fn a_wrong_declaration_is_refused_with_its_file_its_line_and_the_fix() {
    let world = World::product(&[]);
    let wide: Vec<u8> = "\u{feff}images: [api]\n".encode_utf16().flat_map(u16::to_le_bytes).collect();
    for (text, line, fix) in [
        (&b"images: [api, api-migrate]\nneed: [redis]\n"[..], 2, "use images, needs, path or value_files"),
        (b"# Ours.\nimages: api\n", 2, "write `images: [one, another]`"),
        (b"images:\n", 1, "write `images: []`"),
        (b"images:\n  - api\n  - api\n", 3, "keep one"),
        (b"images:\n  - api\n  - api-migrate\n  - api:1.0\n", 4, "use at most 256 lower-case"),
        (b"images:\n  - api\n  - api-migrate\n  - nowhere\n", 4, "push it, or correct the name"),
        (b"images: [api, api-migrate]\nimages: [api]\n", 2, "keep one"),
        (b"images: [api, api-migrate]\npath: overlays/prod\n", 2, "name one of its subfolders"),
        (b"images: [api, api-migrate]\npath: ../worker\n", 2, "use a relative path"),
        (b"images: [api, api-migrate]\nvalue_files: [prod.yaml]\n", 2, "set `path`, or take them out"),
        (b"images: [api, api-migrate]\n---\nneeds: []\n", 3, "make one of them"),
        (b"images: [api]\n\tneeds: []\n", 2, "mend the YAML"),
        (b"- api\n", 1, "write keys such as"),
        (&wide, 1, "save it as UTF-8"),
    ] {
        world.template.write([("tenants/default/apps/api/tenantry.yaml", text)]);
        run(&world, "group refresh g")
            .assert_failed(&[&format!("tenants/default/apps/api/tenantry.yaml:{line}: "), fix]);
    }
    // A fault in the newest commit stops no switch.
    world.run_all(&["group disable g worker"]);
}

#[test]
fn a_declaration_as_people_save_it_reads_like_a_clean_one() {
    let world = World::product(&[]);
    let clean = world.get("app-groups/g")["docker_infos"].take();
    for text in [
        "\u{feff}images: [api, api-migrate]\r\nneeds: [redis]\r\n",
        "---\n# 이미지\nimages:\n- 'api'\n- \"api-migrate\"  # second\nneeds: [redis]\npath: ./\nvalue_files:\n...",
        r#"{"needs": ["redis"], "images": ["api", "api-migrate"]}"#,
    ] {
        world.write_apps(&[("api/tenantry.yaml", text)]);
        assert_eq!(run(&world, "--json group refresh g").json()["docker_infos"], clean, "{text}");
    }
}

#[test]
fn the_placeholders_and_the_declared_images_must_agree() {
    let world = World::product(&[]);
    let at_the_tag_of_api = JOB.replace(".image }}", ".repository }}:${{ app.tag }}");
    let unknown = JOB.replace("api-migrate", "billing");
    for (files, naming) in [
        ([("api/job.yaml", &*at_the_tag_of_api), ("redis/more.yaml", "")], "apps/api ignores the tag of api-migrate"),
        ([("api/job.yaml", &unknown), ("redis/more.yaml", "")], "job.yaml:7: the app has no image billing"),
        (
            [("api/job.yaml", JOB), ("redis/more.yaml", MANIFEST)],
            "more.yaml:10: the app's tenantry.yaml has `images: []`",
        ),
        ([("redis/tenantry.yml", ""), ("redis/more.yaml", "")], "tenantry.yml:1: name this file tenantry.yaml"),
    ] {
        world.write_apps(&files);
        run(&world, "group refresh g").assert_failed(&[naming]);
    }
}

#[test]
fn the_schemas_in_the_repository_are_current() {
    for name in ["apply", "app"] {
        let path = format!("{}/../schemas/{name}.schema.json", env!("CARGO_MANIFEST_DIR"));
        let printed = Ran::of(tenantry().args(["schema", name])).ok();
        assert!(
            printed == std::fs::read_to_string(path).unwrap(),
            "run `tenantry schema {name} >schemas/{name}.schema.json`"
        );
    }
}
