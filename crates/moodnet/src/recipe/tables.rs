//! Recipes as TOML tables: reading them, filling them in from their base, and overriding settings.

use std::path::Path;

use toml::{Table, Value};

use super::{invalid, named};
use crate::Error;

const MAX_RECIPE_BYTES: u64 = 1 << 20;

/// A recipe with all its settings, and those of its members.
pub(super) fn read(name_or_path: &str) -> Result<Table, Error> {
    let mut table = read_alone(name_or_path)?;
    let folder = Path::new(name_or_path).parent().unwrap_or(Path::new(""));
    fill_members(&mut table, name_or_path, folder).map(|()| table)
}

fn read_alone(name_or_path: &str) -> Result<Table, Error> {
    let path = Path::new(name_or_path);
    let text = match named::text(name_or_path) {
        Ok(text) => text,
        Err(unknown) if !path.exists() => return Err(Error::Recipe(unknown + ", or a TOML file")),
        Err(_) => moodnet_lyrics::read_text(path, MAX_RECIPE_BYTES)
            .map_err(|error| Error::file(path, error))?,
    };
    parse(&text).and_then(with_base).map_err(|cause| invalid(name_or_path, &cause))
}

fn parse(text: &str) -> Result<Table, String> {
    text.parse().map_err(|error: toml::de::Error| error.to_string())
}

/// Fills in what the table leaves out from the named recipe that is its `base`.
fn with_base(mut table: Table) -> Result<Table, String> {
    let Some(base) = table.remove("base") else { return Ok(table) };
    let mut merged = with_base(parse(&named::text(base.as_str().unwrap_or_default())?)?)?;
    for member in members(&mut merged).filter(|member| member.is_str()) {
        *member = Table::from_iter([("base".into(), member.clone())]).into();
    }
    merge(&mut merged, table);
    Ok(merged)
}

fn members(table: &mut Table) -> impl Iterator<Item = &mut Value> {
    table
        .get_mut("members")
        .and_then(Value::as_table_mut)
        .into_iter()
        .flatten()
        .map(|(_, member)| member)
}

/// A member is given as a name, a file from `folder`, or a table of its own.
fn fill_members(table: &mut Table, owner: &str, folder: &Path) -> Result<(), Error> {
    for member in members(table) {
        let mut own = member.as_table().cloned().unwrap_or_default();
        let base = own.remove("base").unwrap_or(member.clone());
        let Some(name) = base.as_str() else { continue };
        let mut filled = read_alone(&if named::text(name).is_ok() {
            name.into()
        } else {
            folder.join(name).display().to_string()
        })?;
        filled.insert("name".into(), name.into());
        merge(&mut filled, own);
        if filled.contains_key("members") {
            return Err(invalid(owner, &format!("its member {name} is itself a fusion")));
        }
        *member = filled.into();
    }
    Ok(())
}

/// Applies `KEY=VALUE` to each recipe or member that has the setting. If none has it, all get it,
/// and say what is wrong with it.
pub(super) fn apply(tables: &mut [(&str, Table)], setting: &str) -> Result<(), Error> {
    let change = parse_override(setting).map_err(Error::Recipe)?;
    let mut is_known = false;
    let mut offer = |table: &mut Table| {
        let has_setting = has_keys(table, &change);
        if has_setting {
            merge(table, change.clone());
        }
        is_known |= has_setting;
        has_setting
    };
    for (_, table) in tables.iter_mut() {
        if !offer(table) {
            members(table).filter_map(Value::as_table_mut).for_each(|member| _ = offer(member));
        }
    }
    for (name, table) in tables {
        if !is_known && setting.starts_with("training.epochs=") {
            return Err(invalid(name, "it does not train in epochs"));
        }
        if !is_known {
            merge(table, change.clone());
        }
        fill_members(table, name, Path::new(""))?;
    }
    Ok(())
}

fn has_keys(table: &Table, changes: &Table) -> bool {
    changes.iter().all(|(key, change)| match (table.get(key), change) {
        (Some(Value::Table(inner)), Value::Table(change)) => {
            change.contains_key("base") || has_keys(inner, change)
        }
        // `folder` is optional, and goes with `features`.
        (found, _) => found.is_some() || (key == "folder" && table.contains_key("features")),
    })
}

fn merge(table: &mut Table, changes: Table) {
    for (key, change) in changes {
        match (table.get_mut(&key), change) {
            // A table with a base of its own starts afresh.
            (Some(Value::Table(inner)), Value::Table(change)) if !change.contains_key("base") => {
                merge(inner, change);
            }
            (Some(Value::Array(list)), change) if !change.is_array() => *list = vec![change],
            (_, change) => drop(table.insert(key, change)),
        }
    }
}

/// A value that is not TOML is a string, so that words need no quotes in a shell.
fn parse_override(setting: &str) -> Result<Table, String> {
    let usage = || format!("`{setting}` is not a setting; write KEY=VALUE, such as fusion.folds=3");
    let (key, value) = setting.split_once('=').ok_or_else(usage)?;
    setting
        .parse()
        .or_else(|_| format!("{key}={}", Value::from(value.trim())).parse())
        .map_err(|_| usage())
}
