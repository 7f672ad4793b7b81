#include "transport/ucx/cards.hpp"

#include <uct/api/uct.h>

#include <algorithm>
#include <cstdlib>
#include <sstream>

#include "transport/ucx/handles.hpp"
#include "util/thread.hpp"

namespace anyshmem::detail::ucx {
namespace {

/// UCT_MD_FLAG_REG_DMABUF, which the headers of UCX 1.13 lack.
constexpr std::uint64_t kRegistersDmabuf = std::uint64_t{1} << 10;

std::string variable(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr || std::string_view(value) == "all" ? "" : value;
}

/// Whether one of UCX's lists lets through an item for which `matches` holds. An empty list lets
/// all through, and one that starts with "^" all but its own items.
bool allows(const std::string& list, const auto& matches) {
  const bool excludes = list.starts_with('^');
  std::istringstream items(list.substr(excludes ? 1 : 0));
  for (std::string item; std::getline(items, item, ',');) {
    if (matches(item)) return !excludes;
  }
  return excludes || list.empty();
}

/// Transports are matched by family: "rc" stands for rc_verbs and rc_mlx5, and so does "rc_x".
bool is_allowed(const uct_tl_resource_desc_t& port) {
  const std::string_view device = port.dev_name;
  const auto is_device = [&](const std::string& item) {
    return item == device || item == device.substr(0, device.find(':'));
  };
  const auto is_transport = [&](const std::string& item) {
    return item == "ib" || item.starts_with(std::string_view(port.tl_name, 2));
  };
  return allows(users_devices(), is_device) && allows(variable("UCX_TLS"), is_transport);
}

void add_ports(uct_component_h component, const char* domain_name,
               std::vector<NetworkSurvey::Card>& cards) {
  uct_md_config_t* read = nullptr;
  check(uct_md_config_read(component, nullptr, nullptr, &read), "uct_md_config_read");
  const Owned<uct_md_config_t*, uct_config_release> config(read);
  uct_md_h opened = nullptr;
  // UCX passes over a card that it cannot open, and so does this.
  if (uct_md_open(component, domain_name, config.get(), &opened) != UCS_OK) return;
  const Owned<uct_md_h, uct_md_close> domain(opened);
  uct_md_attr_t attributes{};
  check(uct_md_query(domain.get(), &attributes), "uct_md_query");
  const auto takes = [&](ucs_memory_type_t type) {
    return (attributes.cap.reg_mem_types >> type & 1) != 0 ||
           (attributes.cap.flags & kRegistersDmabuf) != 0;
  };

  uct_tl_resource_desc_t* first = nullptr;
  unsigned count = 0;
  check(uct_md_query_tl_resources(domain.get(), &first, &count), "uct_md_query_tl_resources");
  const Owned<uct_tl_resource_desc_t*, uct_release_tl_resource_list> ports(first);
  for (const uct_tl_resource_desc_t& port : std::span(first, count)) {
    const auto is_port = [&](const auto& card) { return card.name == port.dev_name; };
    if (!is_allowed(port) || std::ranges::any_of(cards, is_port)) continue;
    cards.push_back({port.dev_name, takes(UCS_MEMORY_TYPE_CUDA), takes(UCS_MEMORY_TYPE_ROCM)});
  }
}

/// Calls `visit` for each memory domain of a component of UCX, which stands for one device.
void for_each_domain(std::string_view name, const auto& visit) {
  const ForeignThreadSetup thread_setup;
  uct_component_h* first = nullptr;
  unsigned count = 0;
  check(uct_query_components(&first, &count), "uct_query_components");
  const Owned<uct_component_h*, uct_release_component_list> components(first);
  for (uct_component_h component : std::span(first, count)) {
    uct_component_attr_t attributes{};
    const auto query = [&](std::uint64_t field) {
      attributes.field_mask = field;
      check(uct_component_query(component, &attributes), "uct_component_query");
    };
    query(UCT_COMPONENT_ATTR_FIELD_NAME);
    if (attributes.name != name) continue;
    query(UCT_COMPONENT_ATTR_FIELD_MD_RESOURCE_COUNT);
    std::vector<uct_md_resource_desc_t> domains(attributes.md_resource_count);
    if (domains.empty()) continue;
    attributes.md_resources = domains.data();
    query(UCT_COMPONENT_ATTR_FIELD_MD_RESOURCES);
    for (const uct_md_resource_desc_t& domain : domains) visit(component, domain.md_name);
  }
}

}  // namespace

std::string users_devices() { return variable("UCX_NET_DEVICES"); }

std::vector<NetworkSurvey::Card> list_cards() {
  std::vector<NetworkSurvey::Card> cards;
  // This component drives whatever has verbs: InfiniBand, RoCE and EFA.
  for_each_domain("ib", [&](uct_component_h ib, const char* name) { add_ports(ib, name, cards); });
  std::ranges::sort(cards, {}, &NetworkSurvey::Card::name);
  return cards;
}

bool knows_gpu(RdmaFacts::Memory memory) {
  const std::string vendor = memory == RdmaFacts::Memory::kCuda ? "cuda" : "rocm";
  bool is_built = false;
  for_each_domain(vendor + "_cpy", [&](uct_component_h, const char*) { is_built = true; });
  const auto copies = [&](const std::string& item) {
    return item == vendor || item == vendor + "_copy";
  };
  return is_built && allows(variable("UCX_TLS"), copies);
}

}  // namespace anyshmem::detail::ucx
