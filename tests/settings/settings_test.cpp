#include "config/settings.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <sstream>
#include <utility>

#include "config/table.hpp"
#include "util/error.hpp"

namespace anyshmem::detail {
namespace {

using testing::IsSubstring;

constexpr std::uint64_t kMiB = 1 << 20;
constexpr std::uint64_t kGiB = 1 << 30;

Settings read_one(std::string_view name, std::string_view value) {
  return read_settings({{std::string(name), std::string(value)}});
}

std::string refusal(std::string_view name, std::string_view value) {
  try {
    read_one(name, value);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Settings, SizesReadAsPeopleTypeThem) {
  const std::vector<std::pair<const char*, std::uint64_t>> sizes{
      {"512M", 512 * kMiB},    {"1.5g", 3 * kGiB / 2},   {"2GiB", 2 * kGiB},
      {"2 GB", 2 * kGiB},      {"5368709120", 5 * kGiB}, {" 64 k\t", 65536},
      {"512Mi\r", 512 * kMiB}, {"\"4G\"", 4 * kGiB},     {"2\xc2\xa0GB", 2 * kGiB},
      {".5T", 512 * kGiB},     {"4096 bytes", 4096},     {"1e9", 1'000'000'000},
      {"1.5E+06", 1'500'000},  {"0x40000000", kGiB},     {"3.1M", 3'250'586},
      {"1073741824.0", kGiB},  {"+0512m", 512 * kMiB}};
  for (const auto& [text, bytes] : sizes) {
    EXPECT_EQ(read_one("ROCSHMEM_HEAP_SIZE", text).heap_size, bytes) << text;
  }
}

TEST(Settings, ASizeThatIsWrongOrAmbiguousIsRefused) {
  for (const char* text :
       {"-1", "-1G", "G", "1.5", "1.000", "1.000 bytes", "1,5G", "1 024", "2GG", "2 G B", "2Gbit",
        "inf", "nan", "1e30", "99999999T", "1G # big", "18446744073709551616"}) {
    EXPECT_PRED_FORMAT2(IsSubstring,
                        concat("ROCSHMEM_HEAP_SIZE is \"", text, "\", but must be a size"),
                        refusal("ROCSHMEM_HEAP_SIZE", text));
  }
}

TEST(Settings, TimesTakeUnits) {
  const std::vector<std::pair<const char*, double>> times{
      {"30", 30}, {"0.5s", 0.5}, {"250 ms", 0.25}, {"2min", 120}, {"1H", 3600}, {"never", 0}};
  for (const auto& [text, seconds] : times) {
    EXPECT_EQ(read_one("ANYSHMEM_STALL_REPORT", text).stall_report_s, seconds) << text;
  }
  for (const char* text : {"-1", "soon", "1,5", "inf", "1:30"}) {
    EXPECT_THROW(read_one("ANYSHMEM_TIMEOUT", text), Error) << text;
  }
  EXPECT_THROW(read_one("ANYSHMEM_INIT_TIMEOUT", "0"), Error);
}

TEST(Settings, GroupsReadAsPeopleTypeThem) {
  using Groups = std::vector<std::vector<int>>;
  const std::vector<std::pair<const char*, std::optional<Groups>>> lists{
      {"0-2,3-4", Groups{{0, 1, 2}, {3, 4}}},
      {"0+2,1+3", Groups{{0, 2}, {1, 3}}},
      {"\" 2 + 0 , 1 - 3 \"\r", Groups{{0, 2}, {1, 2, 3}}},
      {"4+0-1+1,7", Groups{{0, 1, 4}, {7}}},
      {"OFF", Groups{}},
      {"0", Groups{}},
      {"1", std::nullopt},
      {"all", std::nullopt},
      {"auto", std::nullopt}};
  for (const auto& [text, groups] : lists) {
    EXPECT_EQ(read_one("ANYSHMEM_P2P", text).p2p_groups, groups) << text;
  }
  for (const char* text : {"2-0", "0-", "-1", "0+", "0,,1", "0-1,", "0-1-2", "0 1", "0;1", "a-b",
                           "0.5", "0-4096", "0-18446744073709551615"}) {
    EXPECT_PRED_FORMAT2(IsSubstring, concat("ANYSHMEM_P2P is \"", text, "\", but must be groups"),
                        refusal("ANYSHMEM_P2P", text));
  }
}

TEST(Settings, SwitchesTakeTheUsualWords) {
  for (const char* text : {"off", "0", "No", "false"}) {
    EXPECT_FALSE(read_one("ANYSHMEM_PEER_ATOMICS", text).peer_atomics) << text;
    EXPECT_FALSE(read_one("ANYSHMEM_PROXY_CONTEXT", text).proxy_context) << text;
  }
  for (const char* text : {"auto", "ON", "1", "true"}) {
    EXPECT_TRUE(read_one("ANYSHMEM_PEER_ATOMICS", text).peer_atomics) << text;
  }
  EXPECT_THROW(read_one("ANYSHMEM_PEER_ATOMICS", "of"), Error);
  EXPECT_EQ(read_one("ANYSHMEM_PROXY_POLL", "250ms").proxy_poll_s, 0.25);
}

TEST(Settings, EachVariableReachesItsField) {
  const Environment environment{{"SHMEM_SYMMETRIC_SIZE", "1G"},
                                {"ROCSHMEM_BACKEND", "RO"},
                                {"ANYSHMEM_TRANSPORT", "mpi-rma"},
                                {"ANYSHMEM_UCX_RMA", "On"},
                                {"ANYSHMEM_PES_PER_NODE", "2"},
                                {"ANYSHMEM_HEAP", "Host"},
                                {"ANYSHMEM_SCOPE", "system"},
                                {"ANYSHMEM_STALL_REPORT", "3"},
                                {"ANYSHMEM_TIMEOUT", "4"},
                                {"ANYSHMEM_INIT_TIMEOUT", "5"},
                                {"ANYSHMEM_ON_ERROR", "return"},
                                {"ANYSHMEM_CHAOS", "0"},
                                {"ANYSHMEM_TRACE", "My Trace.json"},
                                {"ANYSHMEM_TRACE_BUFFER", "1M"},
                                {"ANYSHMEM_WAVE_SIZE", "64"},
                                {"ANYSHMEM_CPU_RESIDENT_GROUPS", "6"},
                                {"ANYSHMEM_CPU_STACK", "2M"},
                                {"ANYSHMEM_CPU_VISIBLE_GPUS", "3, 0"},
                                {"ANYSHMEM_INTERFACE", "lo"},
                                {"ANYSHMEM_MPIRUN", "mpiexec"},
                                {"ANYSHMEM_DEVICE", "cpu"},
                                {"ANYSHMEM_MPI", "mpich"},
                                {"ANYSHMEM_GPU", "0"},
                                {"SMA_VERSION", "y"},
                                {"SHMEM_INFO", "1"},
                                {"SHMEM_DEBUG", "true"},
                                {"ROCSHMEM_MAX_NUM_TEAMS", "1"}};
  const Settings expected{.heap_size = kGiB,
                          .backend = Backend::kRo,
                          .transport = TransportKind::kMpiRma,
                          .ucx_rma = UcxRma::kOn,
                          .pes_per_node = 2,
                          .host_heap = true,
                          .system_scope = true,
                          .stall_report_s = 3,
                          .timeout_s = 4,
                          .init_timeout_s = 5,
                          .return_on_error = true,
                          .chaos_seed = 0,
                          .trace_file = "My Trace.json",
                          .trace_bytes = kMiB,
                          .wave_size = 64,
                          .cpu_resident_groups = 6,
                          .cpu_stack_bytes = 2 * kMiB,
                          .cpu_visible_gpus = {3, 0},
                          .interface = "lo",
                          .mpirun = "mpiexec",
                          .python_device = "cpu",
                          .mpi_plugin = MpiPlugin::kMpich,
                          .gpu = 0,
                          .print_version = true,
                          .print_info = true,
                          .debug = true};
  EXPECT_TRUE(read_settings(environment) == expected);
  EXPECT_TRUE(unknown_setting_warnings(environment).empty());
}

TEST(Settings, ThePrintedDefaultsAreTheRealOnesAndBlankMeansUnset) {
  for (const Setting& setting : settings_table()) {
    EXPECT_TRUE(read_one(setting.names[0], setting.default_value) == Settings{})
        << setting.names[0];
    if (setting.reader.reads_empty) continue;
    EXPECT_TRUE(read_one(setting.names[0], " ") == Settings{}) << setting.names[0];
  }
}

TEST(Settings, TheStandardsZeroSizeAndEmptyFlagsAreAccepted) {
  for (const char* zero : {"0", "0K", "0.0 GiB"}) {
    EXPECT_TRUE(read_one("SHMEM_SYMMETRIC_SIZE", zero) == Settings{}) << zero;
  }
  const Settings flags =
      read_settings({{"SHMEM_VERSION", ""}, {"SMA_INFO", ""}, {"SHMEM_DEBUG", " "}});
  EXPECT_TRUE(flags.print_version && flags.print_info && flags.debug);
}

TEST(Settings, TheFirstSpellingWinsAndAllAreChecked) {
  EXPECT_EQ(read_settings({{"ROCSHMEM_HEAP_SIZE", "1M"}, {"SHMEM_SYMMETRIC_SIZE", "2M"}}).heap_size,
            kMiB);
  EXPECT_THROW(read_settings({{"ROCSHMEM_HEAP_SIZE", "1M"}, {"SMA_SYMMETRIC_SIZE", "x"}}), Error);
}

TEST(Settings, ARefusalIsOneLineWithTheNameTheValueAndTheChoices) {
  EXPECT_EQ(refusal("ROCSHMEM_BACKEND", "g\nda"),
            "ROCSHMEM_BACKEND is \"g\\x0ada\", but must be auto, ipc, ro or gda");
  EXPECT_EQ(refusal("ANYSHMEM_WAVE_SIZE", "48"),
            "ANYSHMEM_WAVE_SIZE is \"48\", but must be 32 or 64");
  for (const auto& [name, value] : Environment{{"ANYSHMEM_PES_PER_NODE", "0"},
                                               {"ANYSHMEM_GPU", "0,1"},
                                               {"ANYSHMEM_CHAOS", "-1"},
                                               {"ANYSHMEM_CPU_STACK", "64"},
                                               {"ANYSHMEM_CPU_VISIBLE_GPUS", "1,1"},
                                               {"ROCSHMEM_MAX_NUM_HOST_CONTEXTS", "many"},
                                               {"ANYSHMEM_CPU_RESIDENT_GROUPS", "4294967297"}}) {
    EXPECT_PRED_FORMAT2(IsSubstring, concat(name, " is \"", value), refusal(name, value));
  }
}

TEST(Settings, AnUnknownNameDrawsTheNearest) {
  for (const auto& [typed, meant] : Environment{{"ANYSHMEM_TIMOUT", "ANYSHMEM_TIMEOUT"},
                                                {"ANYSHMEM_HEAP_SIZE", "ROCSHMEM_HEAP_SIZE"},
                                                {"anyshmem_chaos", "ANYSHMEM_CHAOS"},
                                                {"ANYSHMEM_CHECK", "-DANYSHMEM_CHECK"}}) {
    const auto warnings = unknown_setting_warnings({{typed, "1"}});
    ASSERT_EQ(warnings.size(), 1U) << typed;
    EXPECT_PRED_FORMAT2(IsSubstring, typed, warnings[0]);
    EXPECT_PRED_FORMAT2(IsSubstring, meant, warnings[0]);
  }
  EXPECT_TRUE(
      unknown_setting_warnings(
          {{"ANYSHMEM_PE", "0"}, {"ANYSHMEM_N_PES", "1"}, {"ANYSHMEM_JOB", "x"}, {"PATH", "/"}})
          .empty());
}

TEST(Settings, RocshmemsNamesActAsOurs) {
  const std::vector<std::pair<Environment, Environment>> alike{
      {{{"ROCSHMEM_BACKEND", "GDA"}}, {}},
      {{{"ROCSHMEM_DISABLE_MIXED_IPC", "1"}}, {{"ANYSHMEM_P2P", "off"}}},
      {{{"ROCSHMEM_RO_DISABLE_IPC", "true\r"}}, {{"ANYSHMEM_P2P", "off"}}},
      {{{"ROCSHMEM_DISABLE_IPC", "1"}, {"ROCSHMEM_BACKEND", "ipc"}}, {{"ROCSHMEM_BACKEND", "ipc"}}},
      {{{"ROCSHMEM_DISABLE_MIXED_IPC", "0"}}, {}},
      {{{"ROCSHMEM_BOOTSTRAP_TIMEOUT", "7"}}, {{"ANYSHMEM_INIT_TIMEOUT", "7"}}},
      {{{"ROCSHMEM_BOOTSTRAP_SOCKET_IFNAME", "lo"}}, {{"ANYSHMEM_INTERFACE", "lo"}}},
      {{{"ROCSHMEM_UNIQUEID_WITH_MPI", "1"}}, {}},
      {{{"ROCSHMEM_DEBUG_LEVEL", "WARN:nocolor"}}, {}},
      {{{"ROCSHMEM_DEBUG_LEVEL", "none"}, {"SHMEM_DEBUG", "1"}}, {{"SHMEM_DEBUG", "1"}}},
      {{{"ROCSHMEM_DEBUG_LEVEL", "env:full"}}, {{"SHMEM_INFO", "1"}}},
      {{{"ROCSHMEM_DEBUG_LEVEL", "error:env"}}, {{"SHMEM_INFO", "1"}}},
      {{{"ROCSHMEM_DEBUG_LEVEL", "Version:NoEnv"}}, {{"SHMEM_VERSION", "1"}}},
      {{{"ROCSHMEM_DEBUG_LEVEL", "trace:noenv:noversion"}}, {{"SHMEM_DEBUG", "1"}}}};
  for (const auto& [theirs, ours] : alike) {
    EXPECT_TRUE(read_settings(theirs) == read_settings(ours)) << testing::PrintToString(theirs);
  }
  EXPECT_THROW(read_one("ROCSHMEM_DEBUG_LEVEL", "loud"), Error);
  EXPECT_THROW(read_one("ROCSHMEM_DISABLE_MIXED_IPC", "2"), Error);
}

TEST(Settings, RocshmemsOtherSettingsDrawOneNote) {
  const auto warnings = unknown_setting_warnings({{"ROCSHMEM_BACKEND", "gda"},
                                                  {"ROCSHMEM_BOOTSTRAP_TIMEOUT", "7"},
                                                  {"ROCSHMEM_DIR", "/opt"},
                                                  {"ROCSHMEM_GDA_SQ_SIZE", "64"},
                                                  {"ROCSHMEM_HCA_LIST", ""},
                                                  {"ROCSHMEM_MAX_NUM_TEAMS", "4"},
                                                  {"ROCSHMEM_SDMA_ENABLED", "1"}});
  EXPECT_EQ(warnings, std::vector<std::string>{
                          "note: these settings of rocSHMEM have no meaning here: "
                          "ROCSHMEM_BACKEND=gda, ROCSHMEM_GDA_SQ_SIZE, ROCSHMEM_SDMA_ENABLED"});
}

TEST(Settings, TheDescriptionShowsWhatIsSetButNotTheJobsSecret) {
  const std::string text =
      describe_settings({{"ANYSHMEM_HEAP", "bad"}, {"ANYSHMEM_JOB", "s3cr3t"}});
  EXPECT_PRED_FORMAT2(IsSubstring, "ANYSHMEM_HEAP=\"bad\"", text);
  EXPECT_PRED_FORMAT2(testing::IsNotSubstring, "s3cr3t", text);
}

TEST(Settings, ComeFromTheProcessByDefault) {
  ASSERT_EQ(::setenv("ANYSHMEM_TRACE", "a=b", 1), 0);
  EXPECT_EQ(read_settings().trace_file, "a=b");
  ASSERT_EQ(::unsetenv("ANYSHMEM_TRACE"), 0);
}

TEST(Settings, NvshmemsSwitchesTakeItsSpellingsAndRefuseOthers) {
  EXPECT_TRUE(read_nvshmem_settings({{"NVSHMEM_DISABLE_P2P", "Y"}}).p2p_groups);
  EXPECT_FALSE(read_nvshmem_settings({{"NVSHMEM_DISABLE_P2P", "N"}}).p2p_groups);
  EXPECT_FALSE(read_nvshmem_settings({{"NVSHMEM_VERSION", "n"}}).print_version);
  EXPECT_THROW(read_nvshmem_settings({{"NVSHMEM_DISABLE_P2P", "flase"}}), Error);
  EXPECT_FALSE(
      read_nvshmem_settings({{"NVSHMEM_DISABLE_P2P", "1"}, {"ANYSHMEM_P2P", "auto"}}).p2p_groups);
}

TEST(Settings, NvshmemsCountOnlyInItsJobsAndYieldToOurs) {
  const Environment theirs{{"NVSHMEM_SYMMETRIC_SIZE", "2g"},
                           {"NVSHMEM_MAX_MEMORY_PER_GPU", "4G"},
                           {"NVSHMEM_HEAP_KIND", "SYSMEM"},
                           {"NVSHMEM_DISABLE_P2P", "true"},
                           {"NVSHMEM_REMOTE_TRANSPORT", "UCX"},
                           {"NVSHMEM_BOOTSTRAP", "MPI"},
                           {"NVSHMEM_BOOTSTRAP_UID_SESSION_ID", "[::1]:4000"},
                           {"NVSHMEM_DEBUG", "Info"},
                           {"NVSHMEM_MAX_TEAMS", "7"}};
  EXPECT_TRUE(read_settings(theirs) == Settings{});
  Settings expected = read_settings({{"ANYSHMEM_HEAP", "host"},
                                     {"ANYSHMEM_P2P", "off"},
                                     {"ANYSHMEM_TRANSPORT", "ucx"},
                                     {"ANYSHMEM_INTERFACE", "::1"},
                                     {"ANYSHMEM_BIND_GPU", "late"},
                                     {"SHMEM_DEBUG", "1"}});
  expected.fixed_heap_size = 2 * kGiB;
  expected.most_memory = 4 * kGiB;
  expected.starts_linked_mpi = expected.as_nvshmem = true;
  EXPECT_TRUE(read_nvshmem_settings(theirs) == expected);

  const Settings ours = read_nvshmem_settings({{"NVSHMEM_HEAP_KIND", "sysmem"},
                                               {"ANYSHMEM_HEAP", "device"},
                                               {"ANYSHMEM_BIND_GPU", "init"}});
  EXPECT_FALSE(ours.host_heap || ours.binds_late);
  for (const char* name : {"NVSHMEM_REMOTE_TRANSPORT", "NVSHMEM_BOOTSTRAP_UID_SESSION_ID"}) {
    EXPECT_THROW(read_nvshmem_settings({{name, "pigeon"}}), Error) << name;
  }
}

std::string settings_markdown(const std::vector<Setting>& table) {
  std::string text = "| Variable | Values | Default | Meaning |\n|---|---|---|---|\n";
  for (const Setting& setting : table) {
    for (const std::string_view name : setting.names) {
      text += concat(name == setting.names.front() ? "| `" : ", `", name, '`');
    }
    text += concat(" | ", setting.reader.allowed, " | ",
                   setting.default_value.empty() ? "unset" : setting.default_value, " | ",
                   setting.meaning, " |\n");
  }
  return text;
}

TEST(Settings, TheManualHoldsTheTable) {
  std::ostringstream page;
  page << std::ifstream(SETTINGS_PAGE).rdbuf();
  for (const auto& table : {settings_table(), nvshmem_settings_table()}) {
    EXPECT_TRUE(page.str().find("\n\n" + settings_markdown(table) + "\n") != std::string::npos)
        << "a table in docs/settings.md should read:\n"
        << settings_markdown(table);
  }
}

}  // namespace
}  // namespace anyshmem::detail
