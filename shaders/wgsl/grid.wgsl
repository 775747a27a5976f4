const WORKGROUP_SIZE = 64u;

// One axis of a dispatch has only so many workgroups, so a long one is folded into two.
fn group_number(group: vec3<u32>, groups: vec3<u32>) -> u32 {
    return group.y * groups.x + group.x;
}
