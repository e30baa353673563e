/* A summary as one HTML page, which runs no script and fetches nothing. */
#include "cli/wording.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_LANES = 9 }; /* of one row's track; further processes are drawn over these */
enum { OPEN_ROWS = 20, TITLE_WIDTH = 100, TIMELINE_WIDTH = 44 }; /* further rows start folded */

extern const char page_style[];
__asm__(".pushsection .rodata\npage_style: .incbin \"cli/page.css\"\n.byte 0\n.popsection");

static void say_in_html(const struct speaker *speaker, const char *line)
{
    char *text = printable(line);
    fputs(speaker->before, speaker->out);
    for (const char *at = text; *at; at++)
        if (strchr("<>&\"'", *at))
            fprintf(speaker->out, "&#%d;", *at);
        else
            fputc(*at, speaker->out);
    fputs(speaker->after, speaker->out);
    free(text);
}

#define SPEAKER(before, after) (&(struct speaker){say_in_html, out, before, after, 0})
#define DIM_LINES SPEAKER("<p class=dim>", "</p>\n")

static double percent(double part, double whole)
{
    return whole > 0 ? MIN(MAX(100 * part / whole, 0), 100) : 0;
}

static void print_track(FILE *out, const struct summary *summary, const struct row *row)
{
    unsigned lanes = MIN(summary->processes.count, MAX_LANES);
    fputs("<div class=track>", out);
    FOR_LIST (clone, row->clones)
        FOR_LIST (span, clone->spans) {
            double from = percent(span->from_ms, summary->elapsed_ms);
            fprintf(
                out,
                "<i class=%s style='left:%.2f%%;width:%.2f%%;top:%.1f%%;height:%.1f%%' title='%s to %s'></i>",
                span->withdrawn ? "reverted" : "specialized", from,
                percent(span->to_ms, summary->elapsed_ms) - from, percent(span->process % lanes, lanes),
                percent(1, lanes), duration_figure(span->from_ms * MS).text,
                duration_figure(span->to_ms * MS).text);
        }
    fputs("</div>", out);
}

static void print_whole(FILE *out, const struct summary *summary)
{
    static const char *const parts[][3] = {{"fat_ms", "specialized", "fat code"},
                                           {"library_ms", "generic", "other libraries"},
                                           {"kernel_ms", "reverted", "the kernel"}};
    static const char *const tiles[][2] = {{"saved_ms", "of CPU time saved by clones"},
                                           {"overhead_ms", "that autojit cost the program"},
                                           {"compiler_ms", "in autojit's own processes"}};
    fprintf(out, "<div class=card><div class=tiles><p><b>%s</b>in all, by the trials' measure</p>\n",
            gain_figure(summary_gain(summary)).text);
    for (size_t i = 0; i < COUNT_OF(tiles); i++)
        fprintf(out, "<p><b>%s</b>%s</p>\n",
                duration_figure(MAX(sums_total(summary->times, tiles[i][0]), 0) * MS).text, tiles[i][1]);
    fputs("</div><div class=split>", out);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        fprintf(out, "<i class=%s style='width:%.2f%%'></i>", parts[i][1],
                percent(sums_total(summary->times, parts[i][0]), summary->cpu_ms));
    fputs("</div><p class='dim key'>CPU time in", out);
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        fprintf(out, " <span><i class=%s></i>%s %s</span>", parts[i][1], parts[i][2],
                share_figure(summary, MAX(sums_total(summary->times, parts[i][0]), 0)).text);
    fputs("</p></div>\n", out);
}

static int by_rank(const void *left, const void *right)
{
    const struct process *a = left, *b = right;
    return (a->rank > b->rank) - (a->rank < b->rank);
}

static void print_ranks(FILE *out, const struct summary *summary)
{
    LIST(struct process) ranks = {0};
    double most = 0;
    FOR_LIST (process, summary->processes)
        if (process->rank >= 0) {
            LIST_ADD(ranks, *process);
            most = MAX(most, process->work_ms);
        }
    if (ranks.count > 1) {
        qsort(ranks.items, ranks.count, sizeof *ranks.items, by_rank);
        fputs("<h2>Ranks</h2>\n<div class=card>", out);
        say_imbalance(SPEAKER("<p>", "</p>\n"), summary);
        fputs("<div class=ranks>", out);
        FOR_LIST (rank, ranks)
            fprintf(out, "<i style='height:%.1f%%' title='rank %ld: %s of work, %s saved'></i>\n",
                    percent(rank->work_ms, most), rank->rank, duration_figure(rank->work_ms * MS).text,
                    duration_figure(rank->saved_ms * MS).text);
        fprintf(out, "</div><div class='axis dim'><span>rank %ld</span><span>rank %ld</span></div></div>\n",
                ranks.items[0].rank, ranks.items[ranks.count - 1].rank);
    }
    free(ranks.items);
}

static bool starts_open(const struct summary *summary, const struct row *row)
{
    return row - summary->rows.items < OPEN_ROWS && !row_is_minor(summary, row);
}

static void print_timeline(FILE *out, const struct summary *summary, bool open)
{
    fprintf(out,
            "<table>\n<tr><th>Function<th class=word>State<th class=number>CPU"
            "<th class=number>Gain<th class=time><div class=axis><span>0</span><span class=middle>%s</span>"
            "<span>%s</span></div>\n",
            duration_figure(summary->elapsed_ms * MS / 2).text,
            duration_figure(summary->elapsed_ms * MS).text);
    FOR_LIST (row, summary->rows) {
        if (starts_open(summary, row) != open)
            continue;
        const char *state = state_name(row_state(row));
        fprintf(out, "<tr><td class=name><a href=#f%u>", row->order);
        say(SPEAKER("", "</a>"), row_title(row, TIMELINE_WIDTH));
        fprintf(out,
                "<td class='word state %s'>%s<small>%s</small><td class=number>%s<td class=number>%s<td>",
                state, state, row_mark(row), row_share(summary, row).text, gain_figure(row_gain(row)).text);
        print_track(out, summary, row);
        fputc('\n', out);
    }
    fputs("</table>\n", out);
}

static void print_bars(FILE *out, const struct merged_clone *clone)
{
    double before = clone_mean(clone, "before.ns"), after = clone_mean(clone, "after.ns");
    fprintf(out,
            "<div class='bars %s'><span class=dim>before</span><i class=generic style='width:%.2f%%'></i>"
            "<span>%s</span>\n<span class=dim>after</span><i style='width:%.2f%%'></i>"
            "<span>%s &nbsp;<b>%s</b></span></div>\n",
            clone->withdrawn < clone->copies ? "specialized" : "reverted",
            percent(before, MAX(before, after)), duration_figure(before).text,
            percent(after, MAX(before, after)), duration_figure(after).text,
            gain_figure(clone_gain(clone)).text);
}

static void print_row(FILE *out, const struct summary *summary, const struct row *row)
{
    const char *state = state_name(row_state(row));
    fprintf(out, "<section class=card id=f%u><header class=root>", row->order);
    say(SPEAKER("<h3>", "</h3>"), row_title(row, TITLE_WIDTH));
    if (summary->cpu_ms > 0)
        fprintf(out, "<span class=dim>%s of CPU time</span>", share_figure(summary, row->cpu_ms).text);
    fprintf(out, "<span class='state %s'>%s%s %s</span></header>\n", state, state, row_mark(row),
            row_gain(row) > 0 ? gain_figure(row_gain(row)).text : "");
    char *title = row_title(row, TITLE_WIDTH);
    if (!strstr(title, row->name))
        say_in_html(SPEAKER("<details><summary>Full name</summary><p class=guards>", "</p></details>\n"),
                    row->name);
    free(title);
    say_row_remarks(SPEAKER("<p>", "</p>\n"), summary, row);
    FOR_LIST (clone, row->clones) {
        if (clone_is_spare(row, clone)) {
            say_spare(DIM_LINES, clone);
            continue;
        }
        fputs("<div class=clone>", out);
        say_guards(SPEAKER("<p class=guards>", "</p>\n"), clone);
        if (clone_gain(clone) > 0)
            print_bars(out, clone);
        say_history(DIM_LINES, clone);
        fputs("</div>\n", out);
    }
    if (row_has_annotations(row)) {
        fprintf(out, "<details class=clone%s><summary>Values and loops</summary>\n",
                row == summary->rows.items ? " open" : "");
        say_annotations(&(struct annotators){SPEAKER("<p class='dim file'>", "</p>\n"),
                                             SPEAKER("<pre>", "</pre>\n"),
                                             SPEAKER("<p class='note specialized'>", "</p>\n"),
                                             SPEAKER("<p class='note generic'>", "</p>\n"), DIM_LINES},
                        row);
        fputs("</details>\n", out);
    }
    fputs("</section>\n", out);
}

static void print_rows(FILE *out, const struct summary *summary, bool open)
{
    FOR_LIST (row, summary->rows)
        if (starts_open(summary, row) == open)
            print_row(out, summary, row);
}

/* The rows that start open, and then the others, folded. */
static void print_folding(FILE *out, const struct summary *summary,
                          void (*print)(FILE *, const struct summary *, bool open))
{
    size_t folded = 0;
    double folded_ms = 0;
    FOR_LIST (row, summary->rows)
        if (!starts_open(summary, row))
            folded++, folded_ms += row->cpu_ms;
    print(out, summary, true);
    if (!folded)
        return;
    fprintf(out, "<details class=more><summary>%zu more, with %s of the CPU time</summary>\n", folded,
            share_figure(summary, folded_ms).text);
    print(out, summary, false);
    fputs("</details>\n", out);
}

void print_page(FILE *out, const struct summary *summary)
{
    fputs("<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
          "<meta name=viewport content='width=device-width,initial-scale=1'>\n"
          "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
          "'unsafe-inline'\">\n",
          out);
    say(SPEAKER("<title>autojit: ", "</title>\n"), summary_title(summary));
    fprintf(out, "<style>\n%s</style>\n<body>\n", page_style);
    say(SPEAKER("<h1><small>autojit:</small> ", "</h1>\n"), summary_title(summary));
    say(SPEAKER("<p class=facts>", "</p>\n"), summary_facts(summary));
    if (summary_gain(summary) > 0)
        print_whole(out, summary);
    say_summary_remarks(DIM_LINES, summary);
    print_ranks(out, summary);
    if (summary->rows.count) {
        fputs("<h2>Timeline</h2>\n<div class=card>", out);
        print_folding(out, summary, print_timeline);
        fprintf(out,
                "<p class='dim key'><span><i></i>original code</span> <span><i class=specialized></i>clone, "
                "live to the end</span> "
                "<span><i class=reverted></i>clone, later withdrawn</span>%s</p></div>\n"
                "<h2>Functions</h2>\n<p class='dim facts'>The bars are the cost of one call, or one "
                "iteration of a loop, as a trial "
                "measured it in the running program.</p>\n",
                summary->processes.count > 1 ? " &nbsp; (a stripe for each process)" : "");
        print_folding(out, summary, print_rows);
    }
    fputs("</body>\n</html>\n", out);
}
