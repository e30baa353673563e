/* A summary as one HTML page, which runs no script and fetches nothing. */
#include "cli/wording.h"
#include "common/base/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_LANES = 9 }; /* of one row's track; further processes are drawn over these */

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

#define SPEAKER(before, after) (&(struct speaker){say_in_html, out, before, after})
#define DIM_LINES SPEAKER("<p class=dim>", "</p>\n")

static void print_text(FILE *out, const char *before, char *text, const char *after)
{
    say_in_html(SPEAKER(before, after), text);
    free(text);
}

static double percent(double part, double whole)
{
    return whole > 0 ? MIN(MAX(100 * part / whole, 0), 100) : 0;
}

static void print_track(FILE *out, const struct summary *summary, const struct row *row)
{
    unsigned lanes = MIN(summary->processes, MAX_LANES);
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

static void print_timeline(FILE *out, const struct summary *summary)
{
    fprintf(
        out,
        "<h2>Timeline</h2>\n<div class=card><table>\n<tr><th>Function<th class=word>State<th class=number>CPU"
        "<th class=number>Gain<th class=time><div class=axis><span>0</span><span class=middle>%s</span>"
        "<span>%s</span></div>\n",
        duration_figure(summary->elapsed_ms * MS / 2).text, duration_figure(summary->elapsed_ms * MS).text);
    FOR_LIST (row, summary->rows) {
        const char *state = state_name(row_state(row));
        fprintf(out, "<tr><td class=name><a href=#f%u>", row->order);
        print_text(out, "", row_title(row), "</a>");
        fprintf(out, "<td class='word state %s'>%s<td class=number>%s<td class=number>%s<td>", state, state,
                share_figure(summary, row).text, gain_figure(row_clone(row)).text);
        print_track(out, summary, row);
        fputc('\n', out);
    }
    fprintf(out,
            "</table><p class='dim key'><i></i>original code<i class=specialized></i>clone, live to the end"
            "<i class=reverted></i>clone, later withdrawn%s</p></div>\n",
            summary->processes > 1 ? " &nbsp; (a stripe for each process)" : "");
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
            percent(after, MAX(before, after)), duration_figure(after).text, gain_figure(clone).text);
}

static void print_row(FILE *out, const struct summary *summary, const struct row *row)
{
    const char *state = state_name(row_state(row));
    fprintf(out, "<section class=card id=f%u><header class=root>", row->order);
    print_text(out, "<h3>", row_title(row), "</h3>");
    if (summary->cpu_ms > 0)
        fprintf(out, "<span class=dim>%s of CPU time</span>", share_figure(summary, row).text);
    fprintf(out, "<span class='state %s'>%s</span></header>\n", state, state);
    say_row_remarks(SPEAKER("<p>", "</p>\n"), summary, row);
    FOR_LIST (clone, row->clones) {
        fputs("<div class=clone>", out);
        say_guards(SPEAKER("<p class=guards>", "</p>\n"), clone);
        if (clone_gain(clone) > 0)
            print_bars(out, clone);
        say_history(DIM_LINES, clone);
        fputs("</div>\n", out);
    }
    fputs("</section>\n", out);
}

void print_page(FILE *out, const struct summary *summary)
{
    fputs("<!doctype html>\n<html lang=en>\n<meta charset=utf-8>\n"
          "<meta name=viewport content='width=device-width,initial-scale=1'>\n"
          "<meta http-equiv=Content-Security-Policy content=\"default-src 'none'; style-src "
          "'unsafe-inline'\">\n",
          out);
    print_text(out, "<title>autojit: ", summary_title(summary), "</title>\n");
    fprintf(out, "<style>\n%s</style>\n<body>\n", page_style);
    print_text(out, "<h1><small>autojit:</small> ", summary_title(summary), "</h1>\n");
    print_text(out, "<p>", summary_facts(summary), "</p>\n");
    say_summary_remarks(DIM_LINES, summary);
    if (summary->rows.count) {
        print_timeline(out, summary);
        fputs("<h2>Cost before and after</h2>\n"
              "<p class=dim style='margin-bottom:.6rem'>Of one call, or one iteration of a loop, as a trial "
              "measured it in the running program.</p>\n",
              out);
    }
    FOR_LIST (row, summary->rows)
        print_row(out, summary, row);
    fputs("</body>\n</html>\n", out);
}
