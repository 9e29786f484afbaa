//! Imports run one way between the files of each of the server's crates.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

/// Each file's source, by its module's path.
type Modules = BTreeMap<Vec<String>, String>;

fn read_modules(folder: &Path, module: &[String], modules: &mut Modules) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        let name = path.file_stem().unwrap().to_str().unwrap();
        let own = if matches!(name, "mod" | "lib") { module.to_vec() } else { [module, &[name.into()]].concat() };
        if path.is_dir() {
            read_modules(&path, &own, modules);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            modules.insert(own, fs::read_to_string(&path).unwrap());
        }
    }
}

/// The modules that this one declares or names in a `use`.
fn imports(module: &[String], modules: &Modules) -> Vec<Vec<String>> {
    let mut found: Vec<_> = modules
        .keys()
        .filter(|other| other.split_last().is_some_and(|(_, parent)| parent == module))
        .cloned()
        .collect();
    let source = modules[module].split("#[cfg(test)]\nmod tests {").next().unwrap();
    for (prefix, base) in [("use crate::", &[][..]), ("use super::", &module[..module.len().saturating_sub(1)])] {
        for statement in source.split(prefix).skip(1).map(|rest| rest.split(';').next().unwrap()) {
            let (stem, group) = statement.split_once('{').unwrap_or(("", statement));
            for item in group.split([',', '}']).map(str::trim).filter(|item| !item.is_empty()) {
                let mut path: Vec<_> =
                    base.iter().cloned().chain(format!("{stem}{item}").split("::").map(Into::into)).collect();
                // `wire` is another crate's module, which the root only passes on.
                if path[0] != "wire" {
                    while !modules.contains_key(&path) {
                        path.pop();
                    }
                    found.push(path);
                }
            }
        }
    }
    found
}

#[test]
fn no_file_is_part_of_a_cycle() {
    for folder in ["src", "core/src", "models/src", "redis/src"] {
        let mut modules = Modules::new();
        read_modules(&Path::new(env!("CARGO_MANIFEST_DIR")).join(folder), &[], &mut modules);
        let mut left: BTreeMap<_, _> = modules.keys().map(|module| (module, imports(module, &modules))).collect();
        while let Some(&leaf) = left.keys().find(|module| left[*module].iter().all(|other| !left.contains_key(other))) {
            left.remove(leaf);
        }
        assert!(left.is_empty(), "in {folder}, these are in a cycle or import one: {:?}", left.keys());
    }
}
