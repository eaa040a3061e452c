// Annealing loops for a tour and for quadratic assignment, as one would write them by hand.
//
//     orders tour|neighbours|assignment N MOVES HOT COLD < matrices
//
// It reads the distances, and for an assignment then the flows, and prints the moves a second and the last value.
// `tour` reverses any segment, and `neighbours` one that puts a city next to one of its eight nearest.
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { STAGES = 64, NEIGHBOURS = 8 };

static uint64_t state = 88172645463325252u;

static inline uint64_t draw(void) {
    state ^= state << 13;
    state ^= state >> 7;
    return state ^= state << 17;
}

static inline int accepts(double change, double temperature) {
    return change <= 0 || (change < 16 * temperature && (draw() >> 11) * 0x1p-53 < exp(-change / temperature));
}

static double *read_matrix(int n) {
    double *matrix = malloc(sizeof(double) * n * n);
    for (int k = 0; k < n * n; k++)
        if (scanf("%lf", &matrix[k]) != 1) exit(1);
    return matrix;
}

static inline void two_slots(int n, int *low, int *high) {
    uint64_t bits = draw();
    int i = (bits >> 32) * n >> 32, j = (bits & 0xffffffff) * (n - 1) >> 32;
    j += j >= i;
    *low = i < j ? i : j;
    *high = i < j ? j : i;
}

static void reversals(int n, const double *d, int *p, long moves, double temperature) {
    for (long move = 0; move < moves; move++) {
        int i, j;
        two_slots(n, &i, &j);
        if (j - i == n - 1) continue;
        int before = p[i ? i - 1 : n - 1], after = p[j + 1 < n ? j + 1 : 0];
        double change = d[before * n + p[j]] + d[p[i] * n + after] - d[before * n + p[i]] - d[p[j] * n + after];
        if (!accepts(change, temperature)) continue;
        for (; i < j; i++, j--) {
            int city = p[i];
            p[i] = p[j];
            p[j] = city;
        }
    }
}

static int *nearest(int n, const double *d) {
    int *near = malloc(sizeof(int) * n * NEIGHBOURS);
    for (int a = 0; a < n; a++) {
        char *is_taken = calloc(n, 1);
        is_taken[a] = 1;
        for (int k = 0; k < NEIGHBOURS; k++) {
            int best = -1;
            for (int b = 0; b < n; b++)
                if (!is_taken[b] && (best < 0 || d[a * n + b] < d[a * n + best])) best = b;
            is_taken[near[a * NEIGHBOURS + k] = best] = 1;
        }
        free(is_taken);
    }
    return near;
}

static void near_reversals(int n, const double *d, const int *near, int *p, int *slot, long moves, double temperature) {
    while (moves > 0) {
        uint64_t bits = draw();
        int from = (bits >> 32) * n >> 32, to = slot[near[p[from] * NEIGHBOURS + bits % NEIGHBOURS]];
        int inward = bits >> 8 & 1, i = (from < to ? from : to) + inward, j = (from < to ? to : from) - 1 + inward;
        if (i == j || j - i == n - 1) continue;
        moves--;
        int before = p[i ? i - 1 : n - 1], after = p[j + 1 < n ? j + 1 : 0];
        double change = d[before * n + p[j]] + d[p[i] * n + after] - d[before * n + p[i]] - d[p[j] * n + after];
        if (!accepts(change, temperature)) continue;
        for (; i < j; i++, j--) {
            int city = p[i];
            slot[p[i] = p[j]] = i;
            slot[p[j] = city] = j;
        }
    }
}

static void swaps(int n, const double *d, const double *f, int *p, long moves, double temperature) {
    for (long move = 0; move < moves; move++) {
        int i, j;
        two_slots(n, &i, &j);
        int a = p[i], b = p[j];
        double change = (f[i * n + i] - f[j * n + j]) * (d[b * n + b] - d[a * n + a]) +
                        (f[i * n + j] - f[j * n + i]) * (d[b * n + a] - d[a * n + b]);
        for (int k = 0; k < n; k++) {
            if (k == i || k == j) continue;
            change += (f[k * n + i] - f[k * n + j]) * (d[p[k] * n + b] - d[p[k] * n + a]) +
                      (f[i * n + k] - f[j * n + k]) * (d[b * n + p[k]] - d[a * n + p[k]]);
        }
        if (accepts(change, temperature)) p[i] = b, p[j] = a;
    }
}

int main(int count, char **arguments) {
    if (count != 6) return 2;
    int is_tour = strcmp(arguments[1], "assignment"), n = atoi(arguments[2]);
    long moves = atol(arguments[3]) / STAGES;
    double hot = atof(arguments[4]), cold = atof(arguments[5]);
    double *d = read_matrix(n), *f = is_tour ? NULL : read_matrix(n);
    int *near = strcmp(arguments[1], "neighbours") ? NULL : nearest(n, d);
    int *p = malloc(sizeof(int) * n), *slot = malloc(sizeof(int) * n);
    for (int i = 0; i < n; i++) p[i] = slot[i] = i;
    clock_t began = clock();
    for (int stage = 0; stage < STAGES; stage++) {
        double temperature = hot * pow(cold / hot, stage / (STAGES - 1.0));
        if (near) near_reversals(n, d, near, p, slot, moves, temperature);
        else if (is_tour) reversals(n, d, p, moves, temperature);
        else swaps(n, d, f, p, moves, temperature);
    }
    double seconds = (double)(clock() - began) / CLOCKS_PER_SEC, value = 0;
    for (int i = 0; i < n; i++) {
        if (is_tour) value += d[p[i] * n + p[(i + 1) % n]];
        else for (int j = 0; j < n; j++) value += f[i * n + j] * d[p[i] * n + p[j]];
    }
    printf("%g %.10g\n", moves * STAGES / seconds, value);
    return 0;
}
