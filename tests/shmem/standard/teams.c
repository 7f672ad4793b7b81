// Teams and contexts.
#include "check.h"

TEST(contexts_are_quieted_when_destroyed) {
  static int landed[3];
  const long options[] = {0, SHMEM_CTX_PRIVATE, SHMEM_CTX_SERIALIZED | SHMEM_CTX_NOSTORE};
  FOR(k, 3) {
    shmem_ctx_t ctx;
    EXPECT_EQ(shmem_ctx_create(options[k], &ctx), 0);
    shmem_ctx_int_p(ctx, &landed[k], -1, right);
    shmem_ctx_fence(ctx);
    shmem_ctx_int_p(ctx, &landed[k], me + 1, right);
    if (!HAS_TEAMS) shmem_ctx_quiet(ctx);
    shmem_ctx_destroy(ctx);
    shmem_sync_all();
    EXPECT_EQ(landed[k], left + 1);
  }
}

#if HAS_TEAMS
TEST(contexts_that_are_invalid_do_nothing) {
  shmem_ctx_t ctx = SHMEM_CTX_DEFAULT;
  shmem_team_t team = SHMEM_TEAM_WORLD;
  EXPECT(shmem_team_create_ctx(SHMEM_TEAM_INVALID, 0, &ctx) != 0 && ctx == SHMEM_CTX_INVALID);
  EXPECT(shmem_ctx_get_team(ctx, &team) != 0 && team == SHMEM_TEAM_INVALID);
  shmem_ctx_session_start(ctx, 0, NULL, 0);
  shmem_ctx_session_stop(ctx);
  shmem_ctx_fence(ctx);
  shmem_ctx_quiet(ctx);
  shmem_ctx_pe_quiet(ctx, &me, 1);
  shmem_ctx_destroy(ctx);
}

TEST(contexts_count_pes_in_their_team) {
  static int from;
  shmem_team_t reversed;
  shmem_team_t team;
  shmem_ctx_t ctx;
  EXPECT_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, n_pes - 1, -1, n_pes, NULL, 0, &reversed),
            0);
  EXPECT_EQ(shmem_team_create_ctx(reversed, 0, &ctx), 0);
  EXPECT(shmem_ctx_get_team(ctx, &team) == 0 && team == reversed);
  EXPECT(shmem_ctx_get_team(SHMEM_CTX_DEFAULT, &team) == 0 && team == SHMEM_TEAM_WORLD);
  EXPECT(shmem_team_ptr(reversed, &from, 0) == shmem_ptr(&from, n_pes - 1));

  const shmem_ctx_session_config_t session = {1};
  shmem_ctx_session_start(ctx, SHMEM_CTX_SESSION_BATCH, &session, SHMEM_CTX_SESSION_TOTAL_OPS);
  const int mark = me + 1;
  shmem_iput(ctx, &from, &mark, 1, 1, 1, me);
  shmem_ctx_session_stop(ctx);
  shmem_ctx_quiet(ctx);
  EXPECT_EQ(shmem_sync(reversed), 0);
  EXPECT_EQ(from, n_pes - me);
  shmem_team_destroy(reversed);
}

TEST(contexts_know_their_predefined_team) {
  const shmem_team_t teams[] = {SHMEM_TEAM_WORLD, SHMEM_TEAM_SHARED, SHMEMX_TEAM_NODE,
                                SHMEMX_TEAM_SAME_LOCAL_RANK};
  FOR(k, 4) {
    shmem_ctx_t ctx;
    shmem_team_t team;
    EXPECT_EQ(shmem_team_create_ctx(teams[k], 0, &ctx), 0);
    EXPECT(shmem_ctx_get_team(ctx, &team) == 0 && team == teams[k]);
    shmem_ctx_destroy(ctx);
  }
}

TEST(teams_are_predefined) {
  EXPECT_EQ(shmem_team_my_pe(SHMEM_TEAM_WORLD), me);
  EXPECT_EQ(shmem_team_n_pes(SHMEM_TEAM_WORLD), n_pes);
  FOR(rank, shmem_team_n_pes(SHMEM_TEAM_SHARED)) {
    EXPECT(shmem_team_ptr(SHMEM_TEAM_SHARED, &me, rank) != NULL);
    EXPECT_EQ(*(int*)shmem_team_ptr(SHMEM_TEAM_SHARED, &me, rank),
              shmem_team_translate_pe(SHMEM_TEAM_SHARED, rank, SHMEM_TEAM_WORLD));
  }
}

TEST(teams_that_are_invalid_give_failure_results) {
  shmem_team_config_t config;
  shmem_team_t x = SHMEM_TEAM_WORLD;
  shmem_team_t y = SHMEM_TEAM_WORLD;
  EXPECT_EQ(shmem_team_my_pe(SHMEM_TEAM_INVALID), -1);
  EXPECT_EQ(shmem_team_n_pes(SHMEM_TEAM_INVALID), -1);
  EXPECT_EQ(shmem_team_translate_pe(SHMEM_TEAM_INVALID, 0, SHMEM_TEAM_WORLD), -1);
  EXPECT(shmem_team_ptr(SHMEM_TEAM_INVALID, &me, 0) == NULL);
  EXPECT(shmem_team_get_config(SHMEM_TEAM_INVALID, SHMEM_TEAM_NUM_CONTEXTS, &config) != 0);
  EXPECT(shmem_team_split_2d(SHMEM_TEAM_INVALID, 1, NULL, 0, &x, NULL, 0, &y) != 0);
  EXPECT(x == SHMEM_TEAM_INVALID && y == SHMEM_TEAM_INVALID);
  EXPECT(shmem_team_split_2d(SHMEM_TEAM_WORLD, 0, NULL, 0, &x, NULL, 0, &y) != 0);
  x = SHMEM_TEAM_WORLD;
  EXPECT(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 1, n_pes + 1, NULL, 0, &x) != 0);
  EXPECT(x == SHMEM_TEAM_INVALID);
  shmem_team_destroy(SHMEM_TEAM_INVALID);
}

static int contexts_of(shmem_team_t team) {
  shmem_team_config_t config = {-1};
  EXPECT_EQ(shmem_team_get_config(team, 0, NULL), 0);
  EXPECT_EQ(shmem_team_get_config(team, SHMEM_TEAM_NUM_CONTEXTS, &config), 0);
  return config.num_contexts;
}

TEST(teams_split_by_stride_and_keep_their_configuration) {
  const shmem_team_config_t config = {3};
  shmem_team_t even;
  EXPECT_EQ(shmem_team_split_strided(SHMEM_TEAM_WORLD, 0, 2, (n_pes + 1) / 2, &config,
                                     SHMEM_TEAM_NUM_CONTEXTS, &even),
            0);
  EXPECT_EQ(shmem_team_my_pe(even), me % 2 == 0 ? me / 2 : -1);
  if (me % 2 == 0) {
    EXPECT_EQ(contexts_of(even), 3);
    FOR(pe, n_pes) {
      EXPECT_EQ(shmem_team_translate_pe(SHMEM_TEAM_WORLD, pe, even), pe % 2 == 0 ? pe / 2 : -1);
    }
  }
  shmem_team_destroy(even);
}

TEST(teams_split_in_two_dimensions) {
  const shmem_team_config_t config = {5};
  const int ranges[] = {1, 3, 100};
  FOR(k, 3) {
    const int width = ranges[k];
    const int x = me % width;
    const int y = me / width;
    shmem_team_t row;
    shmem_team_t column;
    EXPECT_EQ(shmem_team_split_2d(SHMEM_TEAM_WORLD, width, &config, SHMEM_TEAM_NUM_CONTEXTS, &row,
                                  &config, 0, &column),
              0);
    EXPECT_EQ(shmem_team_my_pe(row), x);
    EXPECT_EQ(shmem_team_my_pe(column), y);
    EXPECT_EQ(shmem_team_n_pes(row), n_pes - y * width < width ? n_pes - y * width : width);
    const int height = (n_pes - x + width - 1) / width;
    EXPECT_EQ(shmem_team_n_pes(column), height);
    EXPECT_EQ(shmem_team_translate_pe(row, 0, SHMEM_TEAM_WORLD), y * width);
    EXPECT_EQ(shmem_team_translate_pe(column, 0, SHMEM_TEAM_WORLD), x);
    EXPECT(contexts_of(row) == 5 && contexts_of(column) == 0);
    EXPECT(shmem_team_sync(row) == 0 && shmem_team_sync(column) == 0);
    shmem_team_destroy(row);
    shmem_team_destroy(column);
  }
}
#endif
