//! Builds the browser bundle into `$OUT_DIR/pkg`, from where the binary embeds it.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use wasm_bindgen_cli_support::Bindgen;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const TARGET: &str = "wasm32-unknown-unknown";
/// The bundle holds only the islands, so no other change affects it.
const SOURCES: [&str; 4] = ["app/src/lib.rs", "app/src/islands", "app/Cargo.toml", "Cargo.lock"];

fn main() -> Result<()> {
    let workspace = Path::new("..");
    // Cargo would rerun this on every build for a path that does not exist.
    for source in SOURCES.map(|source| workspace.join(source)).iter().filter(|it| it.exists()) {
        println!("cargo::rerun-if-changed={}", source.display());
    }
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let pkg = out_dir.join("pkg");
    fs::remove_dir_all(&pkg).ok();
    fs::create_dir(&pkg)?;

    let targets = installed_targets()?;
    if !targets.join(TARGET).join("lib").is_dir() {
        println!("cargo::rerun-if-changed={}", targets.display());
        println!(
            "cargo::warning=building without the browser bundle: the pages work, but without \
             their live parts. To add it, run `rustup target add {TARGET}` and build again."
        );
        return Ok(());
    }
    let wasm = compile(workspace, &bundle_dir(&out_dir))?;
    Bindgen::new()
        .input_path(wasm)
        .out_name("holdpoint")
        .web(true)?
        .typescript(false)
        .omit_default_module_path(false)
        .remove_name_section(true)
        .generate(pkg)?;
    Ok(())
}

/// The toolchain's folder of standard libraries, one for each target.
fn installed_targets() -> Result<PathBuf> {
    let output = Command::new(env::var("RUSTC")?).args(["--print", "sysroot"]).output()?;
    Ok(Path::new(String::from_utf8(output.stdout)?.trim()).join("lib/rustlib"))
}

/// A folder beside the profiles' own, so that they share it. The outer cargo has theirs locked.
fn bundle_dir(out_dir: &Path) -> PathBuf {
    let scripts = out_dir.ancestors().find(|dir| dir.ends_with("build"));
    scripts.and_then(|dir| dir.ancestors().nth(2)).unwrap_or(out_dir).join("bundle")
}

fn compile(workspace: &Path, dir: &Path) -> Result<PathBuf> {
    let mut cargo = Command::new(env::var("CARGO")?);
    cargo.current_dir(workspace).args(["build", "-p", "holdpoint-app", "--lib"]);
    cargo.args(["--features", "hydrate", "--target", TARGET, "--profile", "wasm"]);
    cargo.env("CARGO_TARGET_DIR", dir).env("CARGO_BUILD_BUILD_DIR", dir);

    // Clippy, and what cargo tells this script about the server's platform, stay outside.
    cargo.env_remove("RUSTC_WORKSPACE_WRAPPER");
    for (name, _) in env::vars_os() {
        if name.to_string_lossy().starts_with("CARGO_CFG_") {
            cargo.env_remove(name);
        }
    }
    // Of the server's flags only this one applies: it changes the markup that islands hydrate.
    let erased = env::var_os("CARGO_CFG_ERASE_COMPONENTS").is_some();
    cargo.env("CARGO_ENCODED_RUSTFLAGS", if erased { "--cfg\x1ferase_components" } else { "" });

    if !cargo.status()?.success() {
        return Err("the browser bundle did not compile".into());
    }
    Ok(dir.join(TARGET).join("wasm/holdpoint_app.wasm"))
}
