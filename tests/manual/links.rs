use std::fs;
use std::path::{Path, PathBuf};

use regex_lite::Regex;

use super::page::{Part, checkout, parts};

fn pages_under(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { pages_under(&path) } else { vec![path] })
        .filter(|path| is_page(path))
        .collect()
}

fn is_page(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "md")
}

fn relative_links(page: &Path) -> Vec<String> {
    let link = Regex::new(r"\]\(([^):]+)\)").unwrap();
    let mut links = Vec::new();
    for part in parts(page) {
        if let Part::Prose(line) = part {
            links.extend(link.captures_iter(&line).map(|found| found[1].to_owned()));
        }
    }
    links
}

/// The anchor that GitHub gives a heading.
fn anchor(heading: &str) -> String {
    heading.to_lowercase().replace(|c: char| !c.is_alphanumeric() && !" -_".contains(c), "").replace(' ', "-")
}

fn resolves(page: &Path, link: &str) -> bool {
    let (path, wanted) = link.split_once('#').unwrap_or((link, ""));
    let target = if path.is_empty() { page.to_owned() } else { page.with_file_name(path) };
    let is_wanted = |part: &Part| matches!(part, Part::Heading(heading) if anchor(heading) == wanted);
    target.exists() && (wanted.is_empty() || parts(&target).iter().any(is_wanted))
}

#[test]
fn every_relative_link_and_anchor_resolves() {
    let mut pages = pages_under(&checkout().join("docs"));
    pages.extend(["README.md", "CHANGELOG.md"].map(|name| checkout().join(name)));
    let mut broken = Vec::new();
    for page in pages {
        let links = relative_links(&page).into_iter().filter(|link| !resolves(&page, link));
        broken.extend(links.map(|link| format!("{}: {link}", page.display())));
    }
    assert!(broken.is_empty(), "{broken:#?}");
}

#[test]
fn the_readme_links_to_every_page() {
    let linked: Vec<_> = relative_links(Path::new("README.md")).iter().map(|link| checkout().join(link)).collect();
    let mut pages = pages_under(&checkout().join("docs"));
    pages.retain(|page| !linked.contains(page));
    assert!(pages.is_empty(), "{pages:#?}");
}
