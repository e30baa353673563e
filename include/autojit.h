/* Optional hints for autojit, for C and C++. There is nothing to link: a mark is a record in the binary,
   which a program without the library, or built with GCC, never reads. See header.md and fusion.md in the
   manual.

   Marks stand at file or namespace scope, after the functions that they name. */
#ifndef AUTOJIT_H
#define AUTOJIT_H

/* A call that the compiler has inlined is beyond any mark. */
#if defined(__GNUC__)
#define AUTOJIT_NOINLINE __attribute__((__noinline__))
#else
#define AUTOJIT_NOINLINE
#endif

/* AUTOJIT_SPECIALIZE(function, argument...): from its first call, for up to 64 sets of the values of these
   integer arguments, given by position from 1 or (with -g) by name. With no argument, autojit chooses. */
#define AUTOJIT_SPECIALIZE(...) AUTOJIT_SPECIALIZE_(__VA_ARGS__, )

/* Neither patched, nor inlined into a clone. */
#define AUTOJIT_NEVER(function) AUTOJIT_MARK_(AUTOJIT_MARK_NEVER, "", char, function, function)

/* A fusion rule for values of type V: void begin(State *, V) and V finish(State *). */
#define AUTOJIT_FUSION(rule, State, begin, finish) \
    AUTOJIT_MARK_(AUTOJIT_MARK_RULE, #rule, State, begin, finish)

/* In a chain, void step(State *, arguments...) stands for V original(V, arguments...). */
#define AUTOJIT_FUSION_STEP(rule, original, step) \
    AUTOJIT_MARK_(AUTOJIT_MARK_STEP, #rule, char, original, step)

/* void release(V) frees a value. Its calls on a chain's temporaries go with them. */
#define AUTOJIT_FUSION_RELEASE(rule, release) \
    AUTOJIT_MARK_(AUTOJIT_MARK_RELEASE, #rule, char, release, release)

/* uint64_t digest(V) sums up a value's contents, for the option check-fusion. */
#define AUTOJIT_FUSION_DIGEST(rule, digest) AUTOJIT_MARK_(AUTOJIT_MARK_DIGEST, #rule, char, digest, digest)

/* The most steps that come between a begin and its finish. */
#define AUTOJIT_MAX_STEPS 8

/* Returns once the marked functions have live clones for the calls made so far; at once without the library.
 */
#define autojit_wait() autojit_wait_()

/* The rest of this file is not for direct use. */
#define AUTOJIT_MARK_VERSION 1
enum {
    AUTOJIT_MARK_SPECIALIZE = 1,
    AUTOJIT_MARK_NEVER,
    AUTOJIT_MARK_WAIT,
    AUTOJIT_MARK_RULE,
    AUTOJIT_MARK_STEP,
    AUTOJIT_MARK_RELEASE,
    AUTOJIT_MARK_DIGEST
};

#define AUTOJIT_SPECIALIZE_(function, ...) \
    AUTOJIT_MARK_(AUTOJIT_MARK_SPECIALIZE, #__VA_ARGS__, char, function, function)

#if defined(__GNUC__) && defined(__ELF__) && defined(__x86_64__) && defined(__LP64__)

/* Clang's -pedantic objects to __COUNTER__. */
#if defined(__clang__)
#define AUTOJIT_QUIET_ _Pragma("clang diagnostic push") _Pragma("clang diagnostic ignored \"-Wpedantic\"")
#define AUTOJIT_LOUD_ _Pragma("clang diagnostic pop")
#else
#define AUTOJIT_QUIET_
#define AUTOJIT_LOUD_
#endif

#define AUTOJIT_RETAIN_
#if defined(__has_attribute)
#if __has_attribute(__retain__)
#undef AUTOJIT_RETAIN_
#define AUTOJIT_RETAIN_ __retain__,
#endif
#endif

/* GCC gives the address of a template's instance a type only where it is passed on. */
#if defined(__cplusplus)
extern "C++" {
template <class Pointer> Pointer autojit_pass_(Pointer);
}
#define AUTOJIT_TYPE_(pointer) __typeof__(autojit_pass_(pointer))
#else
#define AUTOJIT_TYPE_(pointer) __typeof__(pointer)
#endif

#define AUTOJIT_JOIN_(stem, number) stem##number
#define AUTOJIT_NAME_(number) AUTOJIT_JOIN_(autojit_mark_, number)

/* Each function has 16 bytes, so that a pointer to a member fits too. */
#define AUTOJIT_MARK_(kind, text, State, first, second)                                              \
    AUTOJIT_QUIET_ static const struct {                                                             \
        unsigned char autojit_version, autojit_kind;                                                 \
        unsigned short autojit_alignment;                                                            \
        unsigned autojit_size;                                                                       \
        const char *autojit_text;                                                                    \
        AUTOJIT_TYPE_(&first) autojit_first __attribute__((__aligned__(16)));                        \
        AUTOJIT_TYPE_(&second) autojit_second __attribute__((__aligned__(16)));                      \
    } AUTOJIT_NAME_(__COUNTER__) AUTOJIT_LOUD_                                                       \
        __attribute__((AUTOJIT_RETAIN_ __used__, __section__("autojit_marks"), __aligned__(16))) = { \
            AUTOJIT_MARK_VERSION, kind, __alignof__(State), sizeof(State), text, &first, &second}

#define AUTOJIT_WEAK_(symbol) __asm__(symbol) __attribute__((__weak__, __visibility__("default")))
#if defined(__PIC__)
extern void autojit_entry_(void) AUTOJIT_WEAK_("autojit_wait");
#define AUTOJIT_ENTRY_ &autojit_entry_
#else
/* Here the linker would make a weak reference to the library null for good. */
extern void (*autojit_find_(long, const char *))(void) AUTOJIT_WEAK_("dlsym");
#define AUTOJIT_ENTRY_ &autojit_find_ ? autojit_find_(0, "autojit_wait") : &autojit_nothing_
static __inline__ void autojit_nothing_(void) {}
#endif

static __inline__ __attribute__((__unused__)) void autojit_wait_(void)
{
    AUTOJIT_MARK_(AUTOJIT_MARK_WAIT, "", char, autojit_wait_, autojit_wait_);
    void (*autojit_entry)(void) = AUTOJIT_ENTRY_;
    if (autojit_entry)
        autojit_entry();
}

#else
#define AUTOJIT_MARK_(kind, text, State, first, second) struct autojit_no_mark
#define autojit_wait_() ((void)0)
#endif
#endif
