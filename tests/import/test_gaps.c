/* An imported fabric's hosts keep their numbers, so none stands at the place that its name says. */
#include "../unit/rig.h"

#define SCENARIO                                                                               \
    "{'topology': {'kind': 'graph', 'gaps': true, 'rate': '10G', 'switches': ['a', 'b', 'c']," \
    "'links': ['h10<->a', 'h11<->a', 'h20<->b', 'h30<->c', 'a<->b', 'b<->c']}, %s}"

TEST(refused_routes_name_the_hosts_that_were_given)
{
    static const char *const cases[][3] = {
        {"'routes': [{'switch': 'a', 'to': 'h11', 'via': 'b'}]", "routes.0.to", "h11 is on a"},
        {"'routes': [{'from': ['h11', 'h20'], 'to': 'h30', 'path': 'b'}]", "routes.0.from",
         "h11 and h20 are on different"},
        {"'routes': [{'from': 'h11', 'to': 'h10', 'path': 'b'}]", "routes.0",
         "h11 and h10 are both on a"},
        {"'routes': [{'from': 'h11', 'to': 'h30', 'path': 'b'},"
         "{'from': 'h11', 'to': 'h30', 'path': 'b'}]",
         "routes.1", "pins h11 to h30 already"},
        {"'routes': [{'switch': 'a', 'to': 'h30', 'via': 'b'},"
         "{'switch': 'a', 'to': 'h30', 'via': 'b'}]",
         "routes.1", "a route to h30 already"},
        {"'routes': [{'switch': 'b', 'to': 'h30', 'via': 'a'}]", "routes.0", "frames for h30 into"},
    };
    RIG_ASSERT_ALL_REFUSED(SCENARIO, cases);
}

TEST(refused_work_names_the_hosts_that_were_given)
{
    static const char *const cases[][3] = {
        {"'hosts': {'h20': {'attach': 'pcap:'}},"
         "'workload': [{'kind': 'command', 'host': 'h20', 'run': 'true'}]",
         "workload.0.host", "h20 is attached"},
        {"'workload': [{'kind': 'kv-cache', 'from': ['h20', 'h10'], 'to': ['h20', 'h30'],"
         "'bytes': 1000}]",
         "workload.0.to", "h20 would send"},
        {"'workload': [{'kind': 'collective', 'op': 'all-reduce', 'bytes': 1024,"
         "'ranks': ['h10', 'h30', 'h30']}]",
         "workload.0.ranks", "h30 is another"},
        {"'workload': [{'kind': 'poisson', 'to': ['h30', 'h30'], 'load': 0.1, 'flows': 2,"
         "'sizes': [[1000, 1]]}]",
         "workload.0.to", "h30 again and again"},
    };
    RIG_ASSERT_ALL_REFUSED(SCENARIO, cases);
}

RUN_TESTS(cmocka_unit_test(refused_routes_name_the_hosts_that_were_given),
          cmocka_unit_test(refused_work_names_the_hosts_that_were_given))
