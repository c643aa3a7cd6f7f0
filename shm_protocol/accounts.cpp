#include "shm_protocol/accounts.hpp"

#include <grp.h>
#include <pwd.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

namespace lidard {
namespace {

constexpr const char* service_account = "lidard";

/// Calls a getpwnam_r-like function and returns one field of the entry.
template <class Result, class Key, class Entry, class Field>
std::optional<Result> look_up(int (*function)(Key, Entry*, char*, size_t, Entry**), Key key,
                              Field Entry::* field) {
  std::vector<char> strings(std::size_t{1} << 16U);
  Entry entry{};
  Entry* found = nullptr;
  function(key, &entry, strings.data(), strings.size(), &found);
  return found ? std::optional<Result>(entry.*field) : std::nullopt;
}

std::string describe(const std::optional<std::string>& name, const std::string& id) {
  return name ? *name + " (" + id + ")" : id;
}

}  // namespace

std::string describe_user(uid_t uid) {
  return describe(look_up<std::string>(getpwuid_r, uid, &passwd::pw_name),
                  "uid " + std::to_string(uid));
}

std::string describe_group(gid_t gid) {
  return describe(look_up<std::string>(getgrgid_r, gid, &group::gr_name),
                  "gid " + std::to_string(gid));
}

bool is_trusted_owner(uid_t owner, std::optional<uid_t> also) {
  // The usual owners need no look-up.
  return owner == 0 || owner == ::geteuid() || owner == also ||
         std::ranges::contains(trusted_owners(also), owner);
}

std::vector<uid_t> trusted_owners(std::optional<uid_t> also) {
  return {0, ::geteuid(), also.value_or(0),
          look_up<uid_t>(getpwnam_r, service_account, &passwd::pw_uid).value_or(0)};
}

gid_t reader_group() {
  const auto gid = look_up<gid_t>(getgrnam_r, service_account, &group::gr_gid);
  return gid && ::group_member(*gid) != 0 ? *gid : ::getegid();
}

}  // namespace lidard
