#include "config/launch.hpp"

#include <gtest/gtest.h>

#include "bootstrap/bootstrap.hpp"
#include "job.hpp"

namespace anyshmem::detail {
namespace {

/// A size that is only the least possible ends in "+".
std::string seat(const Environment& environment) {
  const Launch launch = detect_launch(environment);
  return concat(launcher_name(launch.kind), ' ', launch.rank, '/', launch.size,
                launch.size_is_known ? " " : "+ ", launch.local_rank, '/', launch.local_size);
}

Environment with(Environment environment, const Environment& more) {
  for (const auto& [name, value] : more) environment[name] = value;
  return environment;
}

Environment slurm_task(const std::string& tasks_per_node, int tasks, int node) {
  return {{"SLURM_JOB_ID", "7"},
          {"SLURM_STEP_ID", "0"},
          {"SLURM_PROCID", "1"},
          {"SLURM_LOCALID", "0"},
          {"SLURM_NODEID", concat(node)},
          {"SLURM_STEP_NUM_TASKS", concat(tasks)},
          {"SLURM_STEP_TASKS_PER_NODE", tasks_per_node}};
}

TEST(Launch, TheInnermostLauncherCounts) {
  Environment environment{{"SLURM_PROCID", "1"}, {"SLURM_NTASKS", "9"}, {"SLURM_LOCALID", "0"}};
  const auto after = [&](const Environment& more) {
    return seat(environment = with(environment, more));
  };
  EXPECT_EQ(after({}), "no launcher 0/1 0/1");
  EXPECT_EQ(after({{"SLURM_STEP_NUM_TASKS", "2"}, {"PMI_RANK", "1"}, {"PMI_SIZE", "2"}}),
            "srun 1/2 0/2");
  EXPECT_EQ(after({{"PMIX_NAMESPACE", "slurm.pmix.7.0"}, {"PMIX_RANK", "1"}}), "srun 1/2 0/2");
  EXPECT_EQ(after({{"PMIX_NAMESPACE", "prterun-a-1@1"}, {"PMIX_RANK", "5"}}),
            "a PMIx launcher 5/6+ 5/6");
  EXPECT_EQ(after({{"PMI_RANK", "2"},
                   {"PMI_SIZE", "3"},
                   {"MPI_LOCALRANKID", "1"},
                   {"MPI_LOCALNRANKS", "2"}}),
            "MPICH's mpirun 2/3 1/2");
  EXPECT_EQ(after({{"OMPI_COMM_WORLD_RANK", "3"},
                   {"OMPI_COMM_WORLD_SIZE", "4"},
                   {"OMPI_COMM_WORLD_LOCAL_RANK", "2"},
                   {"OMPI_COMM_WORLD_LOCAL_SIZE", "3"}}),
            "Open MPI's mpirun 3/4 2/3");
  EXPECT_EQ(after({{"TORCHELASTIC_RUN_ID", "none"},
                   {"RANK", "4"},
                   {"WORLD_SIZE", "5"},
                   {"LOCAL_RANK", "3"},
                   {"LOCAL_WORLD_SIZE", "4"}}),
            "torchrun 4/5 3/4");
  EXPECT_EQ(after({{"ANYSHMEM_JOB", "x"}, {"ANYSHMEM_PE", "5"}, {"ANYSHMEM_N_PES", "6"}}),
            "anyshmem-run 5/6 5/6");
}

TEST(Launch, OtherLaunchersAreKnownByTheirProtocol) {
  const Environment pals{
      {"PALS_RANKID", "9"}, {"PALS_LOCAL_RANKID", "1"}, {"PALS_LOCAL_SIZE", "4"}};
  EXPECT_EQ(seat({{"PMIX_RANK", "0"}}), "a PMIx launcher 0/1+ 0/1");
  EXPECT_EQ(seat({{"PMIX_RANK", "0"}, {"OMPI_MCA_ess", "singleton"}}), "no launcher 0/1 0/1");
  EXPECT_EQ(seat(pals), "a PMI launcher 9/10+ 1/4");
  EXPECT_EQ(seat(with(pals, {{"PMIX_RANK", "9"}})), "a PMIx launcher 9/10+ 1/4");
  EXPECT_EQ(seat(with(pals, {{"PMI_RANK", "9"},
                             {"PMI_SIZE", "12"},
                             {"PMI_LOCAL_RANK", "1"},
                             {"PMI_LOCAL_SIZE", "4"}})),
            "a PMI launcher 9/12 1/4");
  EXPECT_EQ(seat({{"MV2_COMM_WORLD_RANK", "2"},
                  {"MV2_COMM_WORLD_SIZE", "4"},
                  {"MV2_COMM_WORLD_LOCAL_RANK", "0"},
                  {"MV2_COMM_WORLD_LOCAL_SIZE", "2"}}),
            "MPICH's mpirun 2/4 0/2");
}

TEST(Launch, SlurmGivesEachNodeItsOwnCount) {
  std::vector<int> counts(6);
  for (int node = 0; node < 6; ++node) {
    counts[node] = detect_launch(slurm_task("12(x2),3,1(x3)", 30, node)).local_size;
  }
  EXPECT_EQ(counts, (std::vector{12, 12, 3, 1, 1, 1}));
  for (const char* list : {"2", "2(x1)", "2,", "2(x),2", "2(x2", "2,0", "2,5", "2,x"}) {
    EXPECT_EQ(seat(slurm_task(list, 4, 1)), "srun 1/4 0/4") << list;
  }
  EXPECT_EQ(seat(with(slurm_task("3,1", 4, 1), {{"SLURM_HET_SIZE", "2"}})), "srun 1/4 0/4");
}

TEST(Launch, OnlyAStepOnOneMachineHasAName) {
  const Environment step = slurm_task("4", 4, 0);
  const std::string name = detect_launch(step).job;
  EXPECT_NE(name, "");
  EXPECT_EQ(detect_launch(with(step, {{"SLURM_PROCID", "2"}})).job, name);
  EXPECT_NE(detect_launch(with(step, {{"SLURM_STEP_ID", "1"}})).job, name);
  EXPECT_NE(detect_launch(with(step, {{"SLURM_JOB_ID", "8"}})).job, name);
  EXPECT_EQ(detect_launch(slurm_task("2(x2)", 4, 0)).job, "");
  EXPECT_EQ(detect_launch(slurm_task("", 4, 0)).job, "");
}

TEST(Launch, BadVariablesAreNamed) {
  const auto refusal = [](const Environment& environment) {
    return error_of([&] { detect_launch(environment); });
  };
  EXPECT_EQ(refusal({{"PMI_SIZE", "2"}, {"PMI_RANK", "2"}}),
            "PMI_RANK is \"2\", but must be a whole number from 0 to 1");
  EXPECT_EQ(refusal({{"PMI_SIZE", "4"},
                     {"PMI_RANK", "1"},
                     {"MPI_LOCALRANKID", "1"},
                     {"MPI_LOCALNRANKS", "1"}}),
            "MPI_LOCALNRANKS is \"1\", but must be a whole number from 2 to 4");
  EXPECT_EQ(refusal({{"ANYSHMEM_JOB", "x"}}),
            "ANYSHMEM_JOB is set, as under anyshmem-run, but ANYSHMEM_N_PES is not");
  EXPECT_PRED_FORMAT2(testing::IsSubstring, "ANYSHMEM_JOB is not a job id", error_of([] {
                        bootstrap_by_launcher(
                            {.kind = Launcher::kAnyshmemRun, .size = 2, .job = "x"}, kPatience);
                      }));
  EXPECT_PRED_FORMAT2(
      testing::IsSubstring, "under torchrun, the 2 PEs need a unique id",
      error_of([] { bootstrap_by_launcher({.kind = Launcher::kTorchrun, .size = 2}, kPatience); }));
}

}  // namespace
}  // namespace anyshmem::detail
