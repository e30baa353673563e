/* Encode stereo sound with libvorbis. Usage: prog QUALITY SECONDS */
#include "../driver.h"

#include "vorbis/vorbisenc.h"

int main(int argc, char **argv)
{
    if (argc != 3)
        return 2;
    vorbis_info info;
    vorbis_dsp_state dsp;
    vorbis_block block;
    ogg_packet packet;
    vorbis_info_init(&info);
    if (vorbis_encode_init_vbr(&info, 2, 44100, atoi(argv[1]) / 10.0f))
        return 1;
    vorbis_analysis_init(&dsp, &info);
    vorbis_block_init(&dsp, &block);
    uint32_t phase[3] = {0}, step[3] = {0};
    uint64_t sum = 0;
    float level = 0;
    for (int chunk = 0, chunks = atoi(argv[2]) * 43; chunk < chunks; chunk++) {
        if (chunk % 11 == 0) { /* a new chord of decaying triangle waves */
            for (int v = 0; v < 3; v++)
                step[v] = (110 + next() % 900) * 97391;
            level = 0.25f / (1 << 30);
        }
        float **out = vorbis_analysis_buffer(&dsp, 1024);
        for (int i = 0; i < 1024; i++, level *= 0.9998f) {
            float voice[3];
            for (int v = 0; v < 3; v++)
                voice[v] = level * (llabs((int32_t)(phase[v] += step[v])) - (1 << 30));
            out[0][i] = voice[0] + voice[1] + next() % 256 / 65536.0f;
            out[1][i] = voice[2] + voice[1] + next() % 256 / 65536.0f;
        }
        vorbis_analysis_wrote(&dsp, 1024);
        while (vorbis_analysis_blockout(&dsp, &block) == 1) {
            vorbis_analysis(&block, NULL);
            vorbis_bitrate_addblock(&block);
            while (vorbis_bitrate_flushpacket(&dsp, &packet))
                sum = fold(sum, packet.packet, packet.bytes);
        }
    }
    printf("%016llx\n", (unsigned long long)sum);
    return 0;
}
