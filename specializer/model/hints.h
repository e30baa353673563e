/* What a profile, or an earlier pass, leaves on a loop for later passes. */
#pragma once

#define HINT_ID "autojit.id"         /* from 1; the copies of a loop share it */
#define HINT_LINE "autojit.line"     /* in the source */
#define HINT_TRIPS "autojit.trips"   /* the most that were seen */
#define HINT_MEAN "autojit.mean"     /* of the trips that were seen */
#define HINT_MINOR "autojit.minor"   /* it does so little of the work that a long compile would not pay */
#define HINT_COLD "autojit.cold"     /* it is to stay as it is */
#define HINT_UNSEEN "autojit.unseen" /* it is cold because no captured call ran it */
#define MARK_UNSEEN HINT_UNSEEN      /* on an access in a block that none ran */
#define HINT_LANED "autojit.laned"   /* it has had its turn for lanes */
#define HINT_TRIED "autojit.tried"   /* it is to get no further gate */

/* On a call through a pointer, whose targets so far have calls of their own. */
#define PROMOTED "autojit.promoted"
