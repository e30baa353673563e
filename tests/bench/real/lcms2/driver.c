/* Convert an image row by row with Little CMS: 8-bit RGB to RGB (matrix and curves), 8-bit RGB to 16-bit Lab,
   and 8-bit CMYK through a 4-D table. Usage: prog WIDTH HEIGHT ROUNDS */
#include "../driver.h"

#include "lcms2.h"

/* A photograph-like sample: gradients, blocks with hard edges, and a little noise. */
static int sample(int x, int y, int channel)
{
    int wave = abs((x * (channel + 2) + y * 3) / 4 % 256 - 128);
    int block = (x / 61 * 7 + y / 47 * 13 + channel * 5) % 6 * 20;
    return wave + block + (int)(next() % 12);
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    int width = atoi(argv[1]), height = atoi(argv[2]);
    cmsCIExyY white = {0.3127, 0.3290, 1};
    cmsCIExyYTRIPLE wide = {{0.64, 0.33, 1}, {0.21, 0.71, 1}, {0.15, 0.06, 1}};
    cmsToneCurve *gamma = cmsBuildGamma(NULL, 2.2), *curves[] = {gamma, gamma, gamma};
    cmsHPROFILE srgb = cmsCreate_sRGBProfile(), adobe = cmsCreateRGBProfile(&white, &wide, curves);
    cmsHPROFILE lab = cmsCreateLab4Profile(NULL), ink = cmsCreateInkLimitingDeviceLink(cmsSigCmykData, 240);
    struct {
        cmsHTRANSFORM transform;
        int bytes;
    } jobs[] = {{cmsCreateTransform(srgb, TYPE_RGB_8, adobe, TYPE_RGB_8, INTENT_PERCEPTUAL, 0), 3},
                {cmsCreateTransform(srgb, TYPE_RGB_8, lab, TYPE_Lab_16, INTENT_PERCEPTUAL, 0), 6},
                {cmsCreateTransform(ink, TYPE_CMYK_8, NULL, TYPE_CMYK_8, INTENT_PERCEPTUAL, 0), 4}};
    unsigned char *rgb = malloc(3 * width * height), *cmyk = malloc(4 * width * height),
                  *row = malloc(6 * width);
    for (int i = 0; i < 3 * width * height; i++)
        rgb[i] = sample(i / 3 % width, i / 3 / width, i % 3);
    for (int i = 0; i < 4 * width * height; i++)
        cmyk[i] = sample(i / 4 % width, i / 4 / width, i % 4);
    uint64_t sum = 0;
    for (int round = atoi(argv[3]); round > 0; round--)
        for (int job = 0; job < 3; job++)
            for (int y = 0; y < height; y++) {
                if (!jobs[job].transform)
                    return 1;
                cmsDoTransform(jobs[job].transform, job < 2 ? rgb + 3 * width * y : cmyk + 4 * width * y, row,
                               width);
                sum = fold(sum, row, jobs[job].bytes * width);
            }
    printf("%016llx\n", (unsigned long long)sum);
    return 0;
}
