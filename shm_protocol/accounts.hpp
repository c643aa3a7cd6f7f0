// Who may write and read segments.
#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

namespace lidard {

/// Such as "nobody (uid 65534)".
std::string describe_user(uid_t uid);
std::string describe_group(gid_t gid);

/// Root, the user `lidard`, this process's user, or `also`.
bool is_trusted_owner(uid_t owner, std::optional<uid_t> also);

/// The same users. Looking them up may wait for a name service.
std::vector<uid_t> trusted_owners(std::optional<uid_t> also);

/// The group `lidard` if this process is in it, else the process's own.
gid_t reader_group();

}  // namespace lidard
