//! How much more memory this process can get: from the machine, its control groups and its `ulimit`.

use std::fs;
use std::path::Path;

/// The files of a control group that hold a limit, in version 2 and in version 1.
const LIMIT_FILES: [&str; 3] = ["memory.max", "memory.high", "memory.limit_in_bytes"];

pub(super) fn available_memory() -> u64 {
    let mut system = sysinfo::System::new();
    system.refresh_memory();
    // Other systems have neither of these folders.
    let limits = room_within_limits(Path::new("/proc/self"), Path::new("/sys/fs/cgroup"));
    system.available_memory().min(limits.unwrap_or(u64::MAX))
}

/// The number that follows `name` on a line of a file. `None` for "max" and "unlimited" too.
fn number_in(file: &Path, name: &str) -> Option<u64> {
    let text = fs::read_to_string(file).ok()?;
    text.lines().find_map(|line| line.strip_prefix(name))?.split_whitespace().next()?.parse().ok()
}

fn room_within_limits(process: &Path, cgroups: &Path) -> Option<u64> {
    let room_under_ulimit = |(limit, used): (&str, &str)| {
        let used = number_in(&process.join("status"), used)? * 1024;
        Some(number_in(&process.join("limits"), limit)?.saturating_sub(used))
    };
    let ulimits = [("Max address space", "VmSize:"), ("Max data size", "VmData:")];
    let memberships = fs::read_to_string(process.join("cgroup")).unwrap_or_default();
    let in_groups = memberships.lines().filter_map(|membership| room_in_group(membership, cgroups));
    ulimits.into_iter().filter_map(room_under_ulimit).chain(in_groups).min()
}

/// `membership` is `0::/path` in version 2, and `4:memory:/path` in version 1. Every group above binds too.
fn room_in_group(membership: &str, cgroups: &Path) -> Option<u64> {
    let (controllers, path) = membership.split_once(':')?.1.split_once(':')?;
    if !controllers.is_empty() && !controllers.split(',').any(|controller| controller == "memory") {
        return None;
    }
    let room = |group: &Path| {
        let folder = cgroups.join(controllers).join(group);
        let limit = LIMIT_FILES.iter().filter_map(|name| number_in(&folder.join(name), "")).min()?;
        // The page cache does not count, since the group would give it up.
        let used =
            ["anon ", "total_rss "].iter().find_map(|name| number_in(&folder.join("memory.stat"), name));
        Some(limit.saturating_sub(used.unwrap_or(0)))
    };
    Path::new(path.trim_start_matches('/')).ancestors().filter_map(room).min()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn room_with(files: &[(&str, &str)]) -> Option<u64> {
        let root = tempfile::tempdir().unwrap();
        for (name, contents) in files {
            fs::create_dir_all(root.path().join(name).parent().unwrap()).unwrap();
            fs::write(root.path().join(name), contents).unwrap();
        }
        room_within_limits(&root.path().join("self"), &root.path().join("cgroup"))
    }

    #[test]
    fn the_tightest_group_on_the_way_up_binds() {
        let files = [
            ("self/cgroup", "0::/slurm/job/step\n"),
            ("cgroup/slurm/memory.max", "9000\n"),
            ("cgroup/slurm/job/memory.max", "max\n"),
            ("cgroup/slurm/job/memory.high", "5000\n"),
            ("cgroup/slurm/job/memory.stat", "anon 1000\nfile 3000\nanon_thp 7\n"),
            ("cgroup/slurm/job/step/memory.max", "max\n"),
            ("cgroup/other/memory.max", "10\n"),
        ];
        assert_eq!(room_with(&files), Some(4000));
    }

    #[test]
    fn version_1_binds_too_also_where_a_container_sees_only_its_own_group() {
        let files = [
            ("self/cgroup", "5:cpu,cpuacct:/docker/abc\n4:memory:/docker/abc\n"),
            ("cgroup/memory/memory.limit_in_bytes", "5000\n"),
            ("cgroup/memory/memory.stat", "rss 1\ntotal_rss 2000\n"),
        ];
        assert_eq!(room_with(&files), Some(3000));
    }

    #[test]
    fn without_limits_there_is_no_figure() {
        let limits =
            ("self/limits", "Max address space         unlimited            unlimited            bytes\n");
        assert_eq!(
            room_with(&[limits, ("self/status", "VmSize:\t 4 kB\n"), ("self/cgroup", "0::/\n")]),
            None
        );
    }
}
