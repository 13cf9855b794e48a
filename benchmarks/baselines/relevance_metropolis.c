/* Single-observation Metropolis for the posterior predictive, tilted by exp(lambda n H[k]).
 * usage: relevance_metropolis PRIOR LAMBDA N_STATES SWEEPS SEED < counts > trace
 * Input and output are those of metropolis.c. */
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static uint64_t state;
static int *m;
static double *xlogx;

static inline uint64_t next(void) {
    uint64_t z = (state += 0x9e3779b97f4a7c15ULL);
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9ULL;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebULL;
    return z ^ (z >> 31);
}

/* One state changes its count. Gives what n H[k] gains. */
static inline double recount(int from, int to) {
    double before = xlogx[from * m[from]--] + xlogx[to * m[to]++];
    return before - xlogx[from * m[from]] - xlogx[to * m[to]];
}

int main(int argc, char **argv) {
    if (argc != 6) return fprintf(stderr, "usage: %s PRIOR LAMBDA N_STATES SWEEPS SEED\n", argv[0]), 2;
    double prior = atof(argv[1]), lambda = atof(argv[2]);
    int n_states = atoi(argv[3]), sweeps = atoi(argv[4]), n = 0, seen = 0;
    state = strtoull(argv[5], 0, 10);
    int *q = calloc(n_states, sizeof *q);
    while (seen < n_states && scanf("%d", q + seen) == 1) n += q[seen++];
    int *label = malloc(n * sizeof *label);
    double *alpha = malloc(n_states * sizeof *alpha), *trace = malloc(2 * sweeps * sizeof *trace);
    m = calloc(n + 2, sizeof *m), xlogx = calloc(n + 2, sizeof *xlogx);
    for (int s = 0, i = 0; s < n_states; s++) {
        alpha[s] = q[s] + prior;
        m[q[s]]++;
        for (int j = 0; j < q[s]; j++) label[i++] = s;
    }
    for (int j = 1; j <= n + 1; j++) xlogx[j] = j * log(j);

    clock_t start = clock();
    for (int sweep = 0; sweep < sweeps; sweep++) {
        for (int i = 0; i < n; i++) {
            uint64_t r = next();
            int from = label[i], to = ((r >> 32) * n_states) >> 32;
            if (to == from) continue;
            int a = q[from], b = q[to];
            double u = (uint32_t)r * 0x1p-32, gain = recount(a, a - 1);
            gain += recount(b, b + 1);
            if (u * (alpha[from] + a - 1) < (alpha[to] + b) * exp(lambda * gain))
                q[from]--, q[to]++, label[i] = to;
            else
                m[b + 1]--, m[b]++, m[a - 1]--, m[a]++;
        }
        double by_state = 0, by_count = 0;
        for (int j = 1, left = n; left; left -= j * m[j], j++)
            by_state += m[j] * xlogx[j], by_count += xlogx[j * m[j]];
        trace[2 * sweep] = log(n) - by_state / n;
        trace[2 * sweep + 1] = log(n) - by_count / n;
    }
    fprintf(stderr, "%.6f\n", (double)(clock() - start) / CLOCKS_PER_SEC);
    for (int sweep = 0; sweep < sweeps; sweep++) printf("%.12f %.12f\n", trace[2 * sweep], trace[2 * sweep + 1]);
    return 0;
}
